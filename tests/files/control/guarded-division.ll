; A division by a variable goes through doubles, with a divisor of one in idle lanes.
; flags: --vf 8 --uf 1 --tail epilogue
; expect: VF 8, UF 1
; says: fdiv
; flags: --vf 4 --uf 1 --tail epilogue --replicate-predicated
; expect: VF 4, UF 1
; says: pred.sdiv

define void @f(ptr noalias %o, ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  %cmp10 = icmp sgt i64 %n, 0
  br i1 %cmp10, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  ret void

for.body:
  %i.011 = phi i64 [ %inc, %cond.end ], [ 0, %entry ]
  %arrayidx = getelementptr inbounds nuw i32, ptr %b, i64 %i.011
  %0 = load i32, ptr %arrayidx, align 4
  %tobool.not = icmp eq i32 %0, 0
  br i1 %tobool.not, label %cond.end, label %cond.true

cond.true:
  %arrayidx1 = getelementptr inbounds nuw i32, ptr %a, i64 %i.011
  %1 = load i32, ptr %arrayidx1, align 4
  %div = sdiv i32 %1, %0
  br label %cond.end

cond.end:
  %cond = phi i32 [ %div, %cond.true ], [ 0, %for.body ]
  %arrayidx3 = getelementptr inbounds nuw i32, ptr %o, i64 %i.011
  store i32 %cond, ptr %arrayidx3, align 4
  %inc = add nuw nsw i64 %i.011, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
