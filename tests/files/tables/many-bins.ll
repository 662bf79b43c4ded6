; The indices of many bins are computed in vectors, and counted in order.
; flags: --vf 8 --uf 1
; cost: 0.1
; expect: distributed (VF 8, UF 1; may-alias)

define void @f(ptr noalias %count, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from
  %high = lshr i32 %x, 16
  %mixed = xor i32 %x, %high
  %product = mul i32 %mixed, 73244475
  %middle = lshr i32 %product, 13
  %again = xor i32 %product, %middle
  %square = mul i32 %again, %again
  %hash = lshr i32 %square, 24
  %k = zext i32 %hash to i64
  %bin = getelementptr inbounds i32, ptr %count, i64 %k
  %old = load i32, ptr %bin
  %new = add i32 %old, 1
  store i32 %new, ptr %bin
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
