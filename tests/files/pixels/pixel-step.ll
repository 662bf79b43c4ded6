; Four bytes are written for each pixel, and pixels lie a run-time step apart.
; flags: --target x86-64-v3
; says: %step is 3 or 4
; says: store-last-lane

define void @f(ptr noalias %out, ptr noalias %grey, i32 %step, i64 %n) {
entry:
  %wide = sext i32 %step to i64
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %r = phi ptr [ %out, %entry ], [ %following, %loop ]
  %from = getelementptr inbounds i8, ptr %grey, i64 %i
  %x = load i8, ptr %from
  %y = add i8 %x, 1
  %z = xor i8 %x, 5
  %g = getelementptr inbounds i8, ptr %r, i64 1
  %b = getelementptr inbounds i8, ptr %r, i64 2
  %a = getelementptr inbounds i8, ptr %r, i64 3
  store i8 %x, ptr %r
  store i8 %y, ptr %g
  store i8 %z, ptr %b
  store i8 -1, ptr %a
  %following = getelementptr inbounds i8, ptr %r, i64 %wide
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
