; One recurrence's previous value is a user that sinks for the other.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: %old: first-order recurrence, sinks %y
; says: %older: first-order recurrence, sinks %z
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ 1, %entry ], [ %x, %loop ]
  %older = phi i32 [ 2, %entry ], [ %y, %loop ]
  %z = xor i32 %older, 6
  %y = mul i32 %old, 3
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %z, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
