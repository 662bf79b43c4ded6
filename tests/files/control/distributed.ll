; A serial cycle through memory gets a loop of its own, and the statement beside it is vectorized.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 0.01
; expect: distributed (VF 4, UF 1; dependence-cycle)

define void @f(ptr noalias %out, ptr noalias %in, ptr noalias %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %h.at = getelementptr inbounds i32, ptr %a, i64 %i
  %h = load i32, ptr %h.at
  %odd = trunc i32 %h to i1
  br i1 %odd, label %write, label %latch

write:
  %square = mul i32 %h, %h
  %j = add nuw nsw i64 %i, 1
  %a.to = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 %square, ptr %a.to
  br label %latch

latch:
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %y = sdiv i32 %x, 7
  %z = sdiv i32 %y, 11
  %w = mul i32 %z, %y
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %w, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
