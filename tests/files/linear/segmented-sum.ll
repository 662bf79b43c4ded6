; A sum that starts over is a scan with masks for factors.
; flags: --vf 8 --uf 2 --tail epilogue
; expect: VF 8, UF 2
; says: LINEAR-RECURRENCE vp

define void @f(ptr noalias %o, ptr noalias %a, ptr noalias %f, i64 %n) {
entry:
  %cmp10 = icmp sgt i64 %n, 0
  br i1 %cmp10, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  ret void

for.body:
  %i.012 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
  %s.011 = phi i32 [ %add, %for.body ], [ 0, %entry ]
  %arrayidx = getelementptr inbounds nuw i8, ptr %f, i64 %i.012
  %0 = load i8, ptr %arrayidx, align 1
  %cmp1 = icmp ult i8 %0, 20
  %spec.select = select i1 %cmp1, i32 0, i32 %s.011
  %arrayidx3 = getelementptr inbounds nuw i32, ptr %a, i64 %i.012
  %1 = load i32, ptr %arrayidx3, align 4
  %add = add i32 %spec.select, %1
  %arrayidx4 = getelementptr inbounds nuw i32, ptr %o, i64 %i.012
  store i32 %add, ptr %arrayidx4, align 4
  %inc = add nuw nsw i64 %i.012, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
