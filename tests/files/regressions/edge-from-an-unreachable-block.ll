; A copy of the loop has no edge from a block that is never reached.
; flags: --target znver3
; says: split-range

define void @f(ptr noalias %o, ptr noalias %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i1, %latch ]
  %j = call i64 @llvm.usub.sat.i64(i64 %i, i64 1)
  %p = getelementptr inbounds i32, ptr %a, i64 %j
  %x = load i32, ptr %p
  br label %latch

dead:
  br label %latch

latch:
  %y = phi i32 [ %x, %loop ], [ 0, %dead ]
  %q = getelementptr inbounds i32, ptr %o, i64 %i
  store i32 %y, ptr %q
  %i1 = add nuw nsw i64 %i, 1
  %d = icmp eq i64 %i1, %n
  br i1 %d, label %exit, label %loop

exit:
  ret void
}

declare i64 @llvm.usub.sat.i64(i64, i64)
