; The step is always poison, but the first iteration never uses it.
; flags: --vf 4 --uf 1 --tail fold
; expect: VF 4, UF 1, folded

define void @f(ptr %out, i32 %k, i64 %n) {
entry:
  %far = or i32 %k, 32
  %step = shl i32 1, %far
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %value = phi i32 [ 7, %entry ], [ %value.next, %loop ]
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %value, ptr %to, align 4
  %value.next = add i32 %value, %step
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
