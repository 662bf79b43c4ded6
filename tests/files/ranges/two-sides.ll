; A branch on the counter gives each side a loop with no mask.
; flags: --target x86-64-v3
; says: rewritten by `split-range`

define void @f(ptr noalias %out, ptr noalias %in, i64 %middle, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %early = icmp slt i64 %i, %middle
  br i1 %early, label %copy, label %latch

copy:
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %byte = load i8, ptr %from
  br label %latch

latch:
  %y = phi i8 [ %byte, %copy ], [ 7, %loop ]
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
