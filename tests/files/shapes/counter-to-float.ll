; A 64-bit counter is converted from 32 bits, once a check finds that it fits.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: check: no counter

define void @f(ptr %o, double %a, double %d, i64 %n) {
entry:
  %cmp4 = icmp sgt i64 %n, 0
  br i1 %cmp4, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  ret void

for.body:
  %i.05 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
  %conv = uitofp nneg i64 %i.05 to double
  %0 = tail call double @llvm.fmuladd.f64(double %conv, double %d, double %a)
  %arrayidx = getelementptr inbounds nuw double, ptr %o, i64 %i.05
  store double %0, ptr %arrayidx, align 8
  %inc = add nuw nsw i64 %i.05, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
declare double @llvm.fmuladd.f64(double, double, double)
