; The phis swap two sequences, and a NaN in one must not reach the other.
; flags: --vf 4 --uf 1
; expect: serial-cycle

define void @f(ptr %s, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %older = phi float [ 0.0, %entry ], [ %half, %loop ]
  %old = phi float [ 0.0, %entry ], [ %y, %loop ]
  %p = getelementptr float, ptr %s, i64 %i
  %x = load float, ptr %p
  %y = fadd reassoc nsz float %older, %x
  %half = fmul reassoc nsz float %old, 0.5
  store float %y, ptr %p
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
