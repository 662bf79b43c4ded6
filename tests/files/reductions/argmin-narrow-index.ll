; The index is narrower than the counter, so a check picks between this loop and a copy in which it may wrap.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2
; says: extremum

define i32 @f(ptr %a, i64 %n) {
entry:
  %cmp8 = icmp sgt i64 %n, 1
  br i1 %cmp8, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  %b.0.lcssa = phi i32 [ 0, %entry ], [ %spec.select, %for.body ]
  ret i32 %b.0.lcssa

for.body:
  %i.010 = phi i64 [ %inc, %for.body ], [ 1, %entry ]
  %b.09 = phi i32 [ %spec.select, %for.body ], [ 0, %entry ]
  %arrayidx = getelementptr inbounds nuw i32, ptr %a, i64 %i.010
  %0 = load i32, ptr %arrayidx, align 4
  %idxprom = sext i32 %b.09 to i64
  %arrayidx1 = getelementptr inbounds i32, ptr %a, i64 %idxprom
  %1 = load i32, ptr %arrayidx1, align 4
  %cmp2 = icmp slt i32 %0, %1
  %conv = trunc i64 %i.010 to i32
  %spec.select = select i1 %cmp2, i32 %conv, i32 %b.09
  %inc = add nuw nsw i64 %i.010, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
