; The iteration that writes `d[k]` changes it only if `through[k]` is negative, which a check before the loop finds out.
; flags: --target x86-64-v3
; expect: VF 8, UF 4
; says: rewritten by `hoist-unchanged`

define void @f(ptr %d, ptr %through, i64 %k, i64 %n) {
entry:
  %pivot = getelementptr inbounds i32, ptr %d, i64 %k
  br label %loop

loop:
  %j = phi i64 [ 0, %entry ], [ %j.next, %loop ]
  %first = load i32, ptr %pivot, align 4
  %from = getelementptr inbounds i32, ptr %through, i64 %j
  %second = load i32, ptr %from, align 4
  %via = add i32 %first, %second
  %at = getelementptr inbounds i32, ptr %d, i64 %j
  %old = load i32, ptr %at, align 4
  %least = call i32 @llvm.smin.i32(i32 %via, i32 %old)
  store i32 %least, ptr %at, align 4
  %j.next = add nuw nsw i64 %j, 1
  %done = icmp eq i64 %j.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

declare i32 @llvm.smin.i32(i32, i32)
