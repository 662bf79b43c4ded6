; A guarded block is skipped, with its loads and its division, when no lane is active. It is not if weights say that some
; lane nearly always is.
; flags: --vf 16 --uf 1 --tail epilogue --target znver4
; expect: VF 16, UF 1; VF 16, UF 1
; snapshot: yes
; flags: --vf 4 --uf 2 --tail epilogue --target neon
; expect: VF 4, UF 2; VF 4, UF 2

define void @f(ptr noalias %a, ptr noalias %b, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %x.at
  %is.positive = fcmp ogt float %x, 0.0
  br i1 %is.positive, label %work, label %latch

work:
  %a.at = getelementptr inbounds float, ptr %a, i64 %i
  %y = load float, ptr %a.at
  %z = fdiv float %y, %x
  store float %z, ptr %a.at
  %b.at = getelementptr inbounds float, ptr %b, i64 %i
  store float %y, ptr %b.at
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

define void @mostly_taken(ptr noalias %a, ptr noalias %b, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %x.at
  %is.positive = fcmp ogt float %x, 0.0
  br i1 %is.positive, label %work, label %latch, !prof !0

work:
  %a.at = getelementptr inbounds float, ptr %a, i64 %i
  %y = load float, ptr %a.at
  %z = fdiv float %y, %x
  store float %z, ptr %a.at
  %b.at = getelementptr inbounds float, ptr %b, i64 %i
  store float %y, ptr %b.at
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

!0 = !{!"branch_weights", i32 90, i32 10}
