; The pointer runs on from each row into the next, and each row has a pointer of its own as its end.
; flags: --target x86-64-v3
; says: rewritten by `compute-exit-values`

define void @f(ptr noalias %out, ptr noalias %in, i64 %rows, i64 %columns) {
entry:
  br label %row

row:
  %y = phi i64 [ 0, %entry ], [ %y.next, %row.latch ]
  %first = phi ptr [ %in, %entry ], [ %at.next, %row.latch ]
  %end = getelementptr inbounds float, ptr %first, i64 %columns
  br label %along

along:
  %at = phi ptr [ %first, %row ], [ %at.next, %along ]
  %sum = phi float [ 0.0, %row ], [ %more, %along ]
  %x = load float, ptr %at
  %more = fadd float %sum, %x
  %at.next = getelementptr inbounds float, ptr %at, i64 1
  %is.end = icmp eq ptr %at.next, %end
  br i1 %is.end, label %row.latch, label %along

row.latch:
  %to = getelementptr inbounds float, ptr %out, i64 %y
  store float %more, ptr %to
  %y.next = add nuw nsw i64 %y, 1
  %done = icmp eq i64 %y.next, %rows
  br i1 %done, label %exit, label %row

exit:
  ret void
}
