; A row of 8 to 31 bytes goes straight to the narrowest vector loop.
; flags: --uf 1
; expect: VF 32, UF 1
; says: short.row

define void @f(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %from
  %y = add i8 %x, 16
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp sge i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
