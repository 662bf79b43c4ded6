; A permutation whose lanes are stored one by one goes through memory, so even a slow masked store is better.
; flags: --target znver3
; expect: VF 8, UF 1
; says: masked: STORE

define void @f(ptr noalias %a, ptr noalias %packed, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %j = phi i64 [ 0, %entry ], [ %j.next, %latch ]
  %at = getelementptr inbounds float, ptr %a, i64 %i
  %x = load float, ptr %at
  %is.taken = fcmp ogt float %x, 0.0
  br i1 %is.taken, label %take, label %latch

take:
  %from = getelementptr inbounds float, ptr %packed, i64 %j
  %y = load float, ptr %from
  store float %y, ptr %at
  %j.stepped = add nsw i64 %j, 1
  br label %latch

latch:
  %j.next = phi i64 [ %j, %loop ], [ %j.stepped, %take ]
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
