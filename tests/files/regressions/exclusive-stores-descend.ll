; Stores that share one store for each lane may meet in memory, so a descending loop takes its lanes from the top.
; flags: --vf 16 --uf 1 --tail epilogue
; expect: VF 16, UF 1

define void @f(ptr noalias %in, ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ %n, %entry ], [ %i.next, %latch ]
  %in.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %in.at
  %is.positive = icmp sgt i32 %x, 0
  br i1 %is.positive, label %first, label %second

first:
  %a.at = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %x, ptr %a.at
  br label %latch

second:
  %b.at = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 %x, ptr %b.at
  br label %latch

latch:
  %i.next = add nsw i64 %i, -1
  %done = icmp eq i64 %i.next, 0
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
