; A strided load rules out three lanes, and two do not pay. So the copy for a distance of 3 is left out.
; flags: --target x86-64-v3
; says: %back is 4

define void @f(ptr %row, ptr %delta, ptr noalias %gains, i64 %back, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %west = getelementptr inbounds i8, ptr %row, i64 %i
  %at = getelementptr inbounds i8, ptr %west, i64 %back
  %from = getelementptr inbounds i8, ptr %delta, i64 %i
  %old = load i8, ptr %west
  %x = load i8, ptr %from
  %spare = getelementptr inbounds [2 x i8], ptr %gains, i64 %i
  %gain = load i8, ptr %spare
  %half = lshr i8 %old, 1
  %sum = add i8 %half, %x
  %new = xor i8 %sum, %gain
  store i8 %new, ptr %at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
