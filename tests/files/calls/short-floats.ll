; Halves are scaled in `half`, and the products stored as `bfloat`.
; flags: --vf 8 --uf 1 --tail epilogue
; expect: VF 8, UF 1
; says: round-by-bits
; flags: --vf 16 --uf 1 --tail fold --target znver4
; expect: VF 16, UF 1, folded

define void @f(ptr noalias %out, ptr noalias %in, float %k, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds half, ptr %in, i64 %i
  %x = load half, ptr %x.at
  %scaled = fmul half %x, 0xH3E00
  %wide = fpext half %scaled to float
  %product = fmul float %wide, %k
  %y = fptrunc float %product to bfloat
  %y.at = getelementptr inbounds bfloat, ptr %out, i64 %i
  store bfloat %y, ptr %y.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
