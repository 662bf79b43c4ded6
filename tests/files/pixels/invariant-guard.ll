; An invariant guards the fields of a record.
; flags: --target x86-64-v3
; says: rewritten by `unswitch`

define void @f(ptr %px, i1 %has_colour, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %first = mul nsw i64 %i, 3
  %r = getelementptr inbounds i8, ptr %px, i64 %first
  %g = getelementptr inbounds i8, ptr %r, i64 1
  %b = getelementptr inbounds i8, ptr %r, i64 2
  %alpha = trunc i64 %i to i8
  br i1 %has_colour, label %visible, label %latch

visible:
  %red = load i8, ptr %r
  %green = load i8, ptr %g
  %blue = load i8, ptr %b
  %x = udiv i8 %red, 3
  %y = sub i8 %green, %alpha
  %z = xor i8 %blue, %alpha
  store i8 %x, ptr %r
  store i8 %y, ptr %g
  store i8 %z, ptr %b
  br label %latch

latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
