; A conditional induction indexes a store. Nothing is written past the final count.
; flags: --vf 4 --uf 1 --tail epilogue --target x86-64-v4 --strategy compress-in-memory
; expect: VF 4, UF 1
; snapshot: yes
; flags: --vf 8 --uf 1 --tail epilogue
; expect: VF 8, UF 1
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define i64 @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %count = phi i64 [ 0, %entry ], [ %count.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %keep = icmp sgt i32 %x, 0
  br i1 %keep, label %write, label %latch

write:
  %out.to = getelementptr inbounds i32, ptr %out, i64 %count
  store i32 %x, ptr %out.to
  %more = add nsw i64 %count, 1
  br label %latch

latch:
  %count.next = phi i64 [ %more, %write ], [ %count, %loop ]
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %count.next
}
