; The whole array is readable, so the search needs no permission to read ahead.
; flags: --vf 4 --uf 1 --tail epilogue --no-read-ahead
; expect: VF 4, UF 1
; snapshot: yes

define i64 @f(ptr dereferenceable(256) %in) {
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
  %done = icmp eq i64 %i.next, 64
  br i1 %done, label %exit, label %loop

exit:
  %where = phi i64 [ %i, %loop ], [ -1, %latch ]
  ret i64 %where
}
