; Every outer iteration updates the same row, so four of them share each load and store of it, and one check.
; flags:
; says: rewritten by `jam-updates`
; says: check: before the nest

define void @f(ptr %y, ptr %a, ptr %x, i64 %rows, i64 %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %row, label %exit

row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.latch ]
  %x.at = getelementptr inbounds float, ptr %x, i64 %i
  %scale = load float, ptr %x.at
  %first = mul nsw i64 %i, %n
  br label %along

along:
  %j = phi i64 [ 0, %row ], [ %j.next, %along ]
  %at = add nsw i64 %first, %j
  %a.at = getelementptr inbounds float, ptr %a, i64 %at
  %element = load float, ptr %a.at
  %y.at = getelementptr inbounds float, ptr %y, i64 %j
  %old = load float, ptr %y.at
  %new = call float @llvm.fma.f32(float %element, float %scale, float %old)
  store float %new, ptr %y.at
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, %n
  br i1 %j.done, label %row.latch, label %along

row.latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %rows
  br i1 %done, label %exit, label %row

exit:
  ret void
}
