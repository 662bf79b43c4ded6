; Not a first-order recurrence: the previous value depends on the phi, through a square.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: serial-cycle

define i32 @kernel(ptr noalias %out, ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ %start, %entry ], [ %new, %loop ]
  %square = mul i32 %old, %old
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %new = add i32 %square, %x
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %new, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %new
}
