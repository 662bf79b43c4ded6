; Once unrolled, the splice of what was stored is one of two loads. Loading it again is wrong if `%out` is `%in`.
; flags: --vf 8 --uf 3 --tail epilogue --strategy splice-stored
; expect: VF 8, UF 3

define void @f(i64 %n, ptr noalias %in, ptr noalias %line, ptr noalias %out) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %tail = getelementptr inbounds i32, ptr %line, i64 %i
  %old = load i32, ptr %tail, align 4
  %head = getelementptr inbounds i32, ptr %tail, i64 9
  store i32 %x, ptr %head, align 4
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %old, ptr %to, align 4
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
