; The index has its top bit set. The address wraps, and picks the entry that the low bit names.
; flags: --target x86-64-v3
; says: rewritten by `choose-among-arrays`

@a = global [256 x float] zeroinitializer
@b = global [256 x float] zeroinitializer
@arrays = private constant [2 x ptr] [ptr @a, ptr @b]

define void @f(ptr noalias %out, ptr noalias %which) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %which, i64 %i
  %k = load i32, ptr %from
  %wide = sext i32 %k to i64
  %index = and i64 %wide, -9223372036854775807
  %entry.at = getelementptr ptr, ptr @arrays, i64 %index
  %array = load ptr, ptr %entry.at
  %element = getelementptr inbounds float, ptr %array, i64 %i
  %x = load float, ptr %element
  %to = getelementptr inbounds float, ptr %out, i64 %i
  store float %x, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 256
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
