; A row of 8 to 31 bytes goes straight to the narrowest vector loop, whether or not the main one is unrolled.
; flags: --uf 1
; says: short.row
; flags: --uf 4
; says: short.row

define void @f(ptr %out, ptr %in, i64 %pitch, i64 %width, i64 %height) {
entry:
  br label %row

row:
  %y = phi i64 [ 0, %entry ], [ %y.next, %row.end ]
  %start = mul nsw i64 %y, %pitch
  %in.row = getelementptr inbounds i8, ptr %in, i64 %start
  %out.row = getelementptr inbounds i8, ptr %out, i64 %start
  br label %loop

loop:
  %x = phi i64 [ 0, %row ], [ %x.next, %loop ]
  %from = getelementptr inbounds i8, ptr %in.row, i64 %x
  %pixel = load i8, ptr %from
  %lit = add i8 %pixel, 16
  %to = getelementptr inbounds i8, ptr %out.row, i64 %x
  store i8 %lit, ptr %to
  %x.next = add nuw nsw i64 %x, 1
  %x.done = icmp sge i64 %x.next, %width
  br i1 %x.done, label %row.end, label %loop

row.end:
  %y.next = add nuw nsw i64 %y, 1
  %y.done = icmp sge i64 %y.next, %height
  br i1 %y.done, label %exit, label %row

exit:
  ret void
}
