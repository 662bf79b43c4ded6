; A load and a store that cross are apart on either side of the middle.
; flags: --target x86-64-v3
; says: rewritten by `split-at-crossing`

define void @f(ptr %out, i64 %n) {
entry:
  %last = add i64 %n, -1
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = sub i64 %last, %i
  %from = getelementptr inbounds i8, ptr %out, i64 %k
  %x = load i8, ptr %from
  %y = add i8 %x, 3
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
