; A strict float that steps by a quarter is exact for millions of iterations.
; flags: --target x86-64-v3
; says: rewritten by `count-floats-exactly`

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %ramp = phi float [ 5.000000e-01, %entry ], [ %higher, %loop ]
  %from = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %from
  %y = fmul float %x, %ramp
  %to = getelementptr inbounds float, ptr %out, i64 %i
  store float %y, ptr %to
  %higher = fadd float %ramp, 2.500000e-01
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
