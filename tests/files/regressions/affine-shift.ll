; A shift that is itself an induction has no operands left, and says nothing of how long its loop runs.

define i64 @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %twice = shl i64 %i, 1
  %at = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %twice, ptr %at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %twice
}
