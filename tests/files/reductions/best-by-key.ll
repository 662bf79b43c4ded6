; The loop keeps the closest value and not its distance, which gets a phi of its own.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2
; says: extremum

define i32 @f(ptr %a, i32 %t, i64 %n) {
entry:
  %cmp10 = icmp sgt i64 %n, 0
  br i1 %cmp10, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  %b.0.lcssa = phi i32 [ 100000, %entry ], [ %spec.select, %for.body ]
  ret i32 %b.0.lcssa

for.body:
  %i.012 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
  %b.011 = phi i32 [ %spec.select, %for.body ], [ 100000, %entry ]
  %arrayidx = getelementptr inbounds nuw i32, ptr %a, i64 %i.012
  %0 = load i32, ptr %arrayidx, align 4
  %sub = sub nsw i32 %0, %t
  %1 = tail call i32 @llvm.abs.i32(i32 %sub, i1 true)
  %sub1 = sub nsw i32 %b.011, %t
  %2 = tail call i32 @llvm.abs.i32(i32 %sub1, i1 true)
  %cmp2 = icmp samesign ult i32 %1, %2
  %spec.select = select i1 %cmp2, i32 %0, i32 %b.011
  %inc = add nuw nsw i64 %i.012, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
declare i32 @llvm.abs.i32(i32, i1 immarg)
