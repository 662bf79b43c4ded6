; A masked store of the odd elements would end in the next pass's first record, and that pass's load would wait for it.
; flags: --target znver4 --vf 16 --uf 1
; expect: VF 16, UF 1
; says: lane-by-lane: STORE

define void @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %even = getelementptr inbounds [2 x float], ptr %a, i64 %i
  %x = load float, ptr %even
  %y = fmul float %x, %x
  %odd = getelementptr inbounds i8, ptr %even, i64 4
  store float %y, ptr %odd
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
