; Every case stores to the same element, so one plain store does for all.
; flags: --vf 4 --uf 1 --tail epilogue --target neon
; expect: VF 4, UF 1
; says: WIDEN store

define void @f(ptr noalias %a, ptr noalias %b, ptr noalias %op, i64 %n) {
entry:
  %cmp24 = icmp sgt i64 %n, 0
  br i1 %cmp24, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  ret void

for.body:
  %i.025 = phi i64 [ %inc, %for.inc ], [ 0, %entry ]
  %arrayidx = getelementptr inbounds nuw i32, ptr %op, i64 %i.025
  %0 = load i32, ptr %arrayidx, align 4
  switch i32 %0, label %sw.default [
    i32 0, label %sw.bb
    i32 1, label %sw.bb3
    i32 2, label %sw.bb6
  ]

sw.bb:
  %arrayidx1 = getelementptr inbounds nuw i32, ptr %b, i64 %i.025
  %1 = load i32, ptr %arrayidx1, align 4
  %arrayidx2 = getelementptr inbounds nuw i32, ptr %a, i64 %i.025
  %2 = load i32, ptr %arrayidx2, align 4
  %add = add nsw i32 %2, %1
  store i32 %add, ptr %arrayidx2, align 4
  br label %for.inc

sw.bb3:
  %arrayidx4 = getelementptr inbounds nuw i32, ptr %b, i64 %i.025
  %3 = load i32, ptr %arrayidx4, align 4
  %arrayidx5 = getelementptr inbounds nuw i32, ptr %a, i64 %i.025
  %4 = load i32, ptr %arrayidx5, align 4
  %sub = sub nsw i32 %4, %3
  store i32 %sub, ptr %arrayidx5, align 4
  br label %for.inc

sw.bb6:
  %arrayidx7 = getelementptr inbounds nuw i32, ptr %b, i64 %i.025
  %5 = load i32, ptr %arrayidx7, align 4
  %arrayidx8 = getelementptr inbounds nuw i32, ptr %a, i64 %i.025
  %6 = load i32, ptr %arrayidx8, align 4
  %mul = mul nsw i32 %6, %5
  store i32 %mul, ptr %arrayidx8, align 4
  br label %for.inc

sw.default:
  %arrayidx9 = getelementptr inbounds nuw i32, ptr %a, i64 %i.025
  store i32 0, ptr %arrayidx9, align 4
  br label %for.inc

for.inc:
  %inc = add nuw nsw i64 %i.025, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
