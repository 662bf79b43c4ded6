; Both phis start within 16 bits and take extended values, so they are spliced before they are extended.
; flags: --vf 16 --uf 2 --tail epilogue
; expect: VF 16, UF 2
; says: first-order splice ir<%p.016>, ir<%0>

define i64 @f(ptr %a, i64 %n) {
entry:
  %cmp14 = icmp sgt i64 %n, 0
  br i1 %cmp14, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  %c.0.lcssa = phi i64 [ 0, %entry ], [ %add, %for.body ]
  ret i64 %c.0.lcssa

for.body:
  %i.018 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
  %q.017 = phi i32 [ %p.016, %for.body ], [ 0, %entry ]
  %p.016 = phi i32 [ %conv, %for.body ], [ 0, %entry ]
  %c.015 = phi i64 [ %add, %for.body ], [ 0, %entry ]
  %cmp1 = icmp sgt i32 %p.016, %q.017
  %arrayidx = getelementptr inbounds nuw i16, ptr %a, i64 %i.018
  %0 = load i16, ptr %arrayidx, align 2
  %conv = sext i16 %0 to i32
  %cmp2 = icmp sgt i32 %p.016, %conv
  %narrow = select i1 %cmp1, i1 %cmp2, i1 false
  %land.ext = zext i1 %narrow to i64
  %add = add nuw nsw i64 %c.015, %land.ext
  %inc = add nuw nsw i64 %i.018, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
