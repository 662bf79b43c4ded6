; Between its first and last iteration, neither index is clamped.
; flags: --target x86-64-v3
; says: rewritten by `split-range`

declare i64 @llvm.usub.sat.i64(i64, i64)
declare i64 @llvm.smin.i64(i64, i64)

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  %last = add i64 %n, -1
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %left = call i64 @llvm.usub.sat.i64(i64 %i, i64 1)
  %ahead = add nuw nsw i64 %i, 1
  %right = call i64 @llvm.smin.i64(i64 %ahead, i64 %last)
  %west = getelementptr inbounds i8, ptr %in, i64 %left
  %east = getelementptr inbounds i8, ptr %in, i64 %right
  %a = load i8, ptr %west
  %b = load i8, ptr %east
  %y = sub i8 %a, %b
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
