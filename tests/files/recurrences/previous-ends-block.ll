; Nothing but the branch follows the previous value in its block, so the splice has nothing to stand before.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: %old: first-order recurrence, sinks %y
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded
; flags: --vf 4 --uf 2 --tail fold --replicate-predicated
; expect: VF 4, UF 2, folded

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %old = phi i32 [ 0, %entry ], [ %x, %latch ]
  %y = xor i32 %old, 9
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  br label %latch

latch:
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
