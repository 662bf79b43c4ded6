; Four bins are four counts, once a check shows that the input lies elsewhere.
; flags: --target x86-64-v3
; says: rewritten by `count-bins`
; says: nothing else touches the bins

define void @f(ptr %count, ptr %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %byte = load i8, ptr %from
  %code = and i8 %byte, 3
  %k = zext i8 %code to i64
  %bin = getelementptr inbounds i32, ptr %count, i64 %k
  %old = load i32, ptr %bin
  %new = add i32 %old, 1
  store i32 %new, ptr %bin
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
