; Every iteration reads `d[k]`, and one of them writes it. The loops on either side of that one pass their checks.
; flags: --target x86-64-v3
; expect: distributed (VF 8, UF 4)
; says: rewritten by `split-at-write`

define void @f(ptr noalias %d, ptr noalias %through, i64 %k, i64 %n) {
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
  store i32 %via, ptr %at, align 4
  %j.next = add nuw nsw i64 %j, 1
  %done = icmp eq i64 %j.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
