; Each iteration squares, through memory, what the one before stored, and only sometimes stores.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: dependence-cycle

define void @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %keep = icmp sgt i32 %x, 0
  br i1 %keep, label %write, label %latch

write:
  %y = mul i32 %x, %x
  %j = add nuw nsw i64 %i, 1
  %a.to = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 %y, ptr %a.to
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
