; A conditional induction indexes a load.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %count = phi i64 [ 0, %entry ], [ %count.next, %latch ]
  %flag.at = getelementptr inbounds i32, ptr %out, i64 %i
  %flag = load i32, ptr %flag.at
  %wants = icmp sgt i32 %flag, 0
  br i1 %wants, label %read, label %latch

read:
  %x.at = getelementptr inbounds i32, ptr %in, i64 %count
  %x = load i32, ptr %x.at
  store i32 %x, ptr %flag.at
  %more = add nsw i64 %count, 1
  br label %latch

latch:
  %count.next = phi i64 [ %more, %read ], [ %count, %loop ]
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
