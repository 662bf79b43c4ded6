; Both exits are countable. The scalar loop takes whichever comes first, so the tail cannot be folded.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; flags: --vf 4 --uf 1 --tail fold
; expect: VF 4, UF 1
; says: the tail is not folded

define i64 @f(ptr noalias %out, ptr noalias %in, i64 %length, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %outside = icmp eq i64 %i, %length
  br i1 %outside, label %exit, label %latch

latch:
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %x, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %where = phi i64 [ %i, %loop ], [ -1, %latch ]
  ret i64 %where
}
