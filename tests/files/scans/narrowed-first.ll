; Two 16-bit sums live in 32-bit phis, and are narrowed at the start of each iteration.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2
; says: .rotated: scan

define void @f(ptr %a, i64 %n) {
entry:
  %cmp24 = icmp sgt i64 %n, 0
  br i1 %cmp24, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  ret void

for.body:
  %i.027 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
  %r.026 = phi i32 [ %add10, %for.body ], [ 0, %entry ]
  %l.025 = phi i32 [ %add, %for.body ], [ 0, %entry ]
  %arrayidx.idx = shl nuw nsw i64 %i.027, 2
  %arrayidx = getelementptr inbounds nuw i8, ptr %a, i64 %arrayidx.idx
  %0 = load i16, ptr %arrayidx, align 2
  %conv28 = zext i16 %0 to i32
  %sext = shl i32 %l.025, 16
  %conv1 = ashr exact i32 %sext, 16
  %add = add nsw i32 %conv1, %conv28
  %conv2 = trunc i32 %add to i16
  store i16 %conv2, ptr %arrayidx, align 2
  %arrayidx7 = getelementptr inbounds nuw i8, ptr %arrayidx, i64 2
  %1 = load i16, ptr %arrayidx7, align 2
  %conv829 = zext i16 %1 to i32
  %sext23 = shl i32 %r.026, 16
  %conv9 = ashr exact i32 %sext23, 16
  %add10 = add nsw i32 %conv9, %conv829
  %conv11 = trunc i32 %add10 to i16
  store i16 %conv11, ptr %arrayidx7, align 2
  %inc = add nuw nsw i64 %i.027, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
