; Two conditions that raise a flag to the same value.
; flags: --vf 8 --uf 2 --strategy any-of
; expect: VF 8, UF 2

define i32 @f(ptr %in, i32 %raised, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %flag = phi i32 [ %start, %entry ], [ %flag.next, %loop ]
  %at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %at
  %is.high = icmp sgt i32 %x, 3
  %is.low = icmp slt i32 %x, -2
  %flag.high = select i1 %is.high, i32 %raised, i32 %flag
  %flag.next = select i1 %is.low, i32 %raised, i32 %flag.high
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %flag.next
}
