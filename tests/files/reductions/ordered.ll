; A strict float sum adds its lanes in order, through one phi for all parts.
; flags: --vf 2 --uf 2 --tail epilogue
; expect: VF 2, UF 2
; says: REDUCE
; snapshot: yes
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define float @f(ptr noalias %in, float %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi float [ %start, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %x.at
  %square = fmul float %x, %x
  %next = fadd float %acc, %square
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret float %next
}
