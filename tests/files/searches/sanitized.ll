; A sanitizer would report reading ahead.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: unsafe-speculation

define i64 @f(ptr %in, i64 %n) sanitize_address {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %hit = icmp eq i32 %x, 7
  br i1 %hit, label %exit, label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %where = phi i64 [ %i, %loop ], [ -1, %latch ]
  ret i64 %where
}
