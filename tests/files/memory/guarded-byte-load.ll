; With no masked load of bytes, idle lanes read a scratch slot.
; flags: --vf 16 --uf 1 --tail epilogue
; expect: VF 16, UF 1
; says: scratch

define void @f(ptr noalias %o, ptr noalias %m, ptr noalias %a, i64 %n) {
entry:
  %cmp11 = icmp sgt i64 %n, 0
  br i1 %cmp11, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  ret void

for.body:
  %i.012 = phi i64 [ %inc, %cond.end ], [ 0, %entry ]
  %arrayidx = getelementptr inbounds nuw i8, ptr %m, i64 %i.012
  %0 = load i8, ptr %arrayidx, align 1
  %cmp1 = icmp slt i8 %0, 0
  br i1 %cmp1, label %cond.true, label %cond.end

cond.true:
  %arrayidx3 = getelementptr inbounds nuw i8, ptr %a, i64 %i.012
  %1 = load i8, ptr %arrayidx3, align 1
  br label %cond.end

cond.end:
  %cond = phi i8 [ %1, %cond.true ], [ 0, %for.body ]
  %arrayidx6 = getelementptr inbounds nuw i8, ptr %o, i64 %i.012
  store i8 %cond, ptr %arrayidx6, align 1
  %inc = add nuw nsw i64 %i.012, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
