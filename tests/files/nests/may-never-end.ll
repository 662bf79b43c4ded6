; The inner loop may run for ever, and then no later iteration may load or store.
; flags: --vf 4 --strategy lockstep
; expect: serial-cycle

define void @f(ptr noalias %a, i64 %n) {
entry:
  br label %point

point:
  %i = phi i64 [ 0, %entry ], [ %i.next, %point.latch ]
  %at = getelementptr inbounds i8, ptr %a, i64 %i
  %seed = load i8, ptr %at
  br label %square

square:
  %x = phi i8 [ %seed, %point ], [ %x.next, %square ]
  %x.next = mul i8 %x, %x
  %is.small = icmp ult i8 %x.next, 2
  br i1 %is.small, label %point.latch, label %square

point.latch:
  store i8 %x, ptr %at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %point

exit:
  ret void
}
