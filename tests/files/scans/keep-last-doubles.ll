; Four doubles are permuted from a table as pairs of words.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2
; says: permute

define void @f(ptr noalias %o, ptr noalias %a, i64 %n) {
entry:
  %cmp9 = icmp sgt i64 %n, 0
  br i1 %cmp9, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  ret void

for.body:
  %i.011 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
  %l.010 = phi double [ %l.1, %for.body ], [ 0.000000e+00, %entry ]
  %arrayidx = getelementptr inbounds nuw double, ptr %a, i64 %i.011
  %0 = load double, ptr %arrayidx, align 8
  %cmp1 = fcmp ogt double %0, 0.000000e+00
  %l.1 = select i1 %cmp1, double %0, double %l.010
  %arrayidx3 = getelementptr inbounds nuw double, ptr %o, i64 %i.011
  store double %l.1, ptr %arrayidx3, align 8
  %inc = add nuw nsw i64 %i.011, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
