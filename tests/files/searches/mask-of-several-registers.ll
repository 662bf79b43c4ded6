; The four registers of the exit's mask are joined before they are tested.
; flags: --vf 32 --uf 2
; expect: VF 32, UF 2
; says: to i32
; flags: --vf 16 --uf 1 --target neon
; expect: VF 16, UF 1
; says: to i32

define i64 @f(ptr %a, float %limit, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds float, ptr %a, i64 %i
  %x = load float, ptr %at
  %is.found = fcmp oeq float %x, %limit
  br i1 %is.found, label %exit, label %latch

latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp sge i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %i
}
