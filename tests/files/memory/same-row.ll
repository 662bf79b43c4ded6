; The other row is read before the store and after it. `@f` passes the very same row, and must still reach vector code.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1
; says: are not within a vector of each other

define void @f(ptr noalias %d, ptr noalias %out, i64 %hidden, i64 %n) {
entry:
  %bit = and i64 %hidden, 1
  %square = mul i64 %bit, %bit
  %zero = xor i64 %square, %bit
  %other = getelementptr inbounds i32, ptr %d, i64 %zero
  br label %loop

loop:
  %j = phi i64 [ 0, %entry ], [ %j.next, %loop ]
  %from = getelementptr inbounds i32, ptr %other, i64 %j
  %before = load i32, ptr %from, align 4
  %x = add i32 %before, 1
  %at = getelementptr inbounds i32, ptr %d, i64 %j
  store i32 %x, ptr %at, align 4
  %after = load i32, ptr %from, align 4
  %to = getelementptr inbounds i32, ptr %out, i64 %j
  store i32 %after, ptr %to, align 4
  %j.next = add nuw nsw i64 %j, 1
  %done = icmp eq i64 %j.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
