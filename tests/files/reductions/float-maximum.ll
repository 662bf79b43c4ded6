; A float maximum by compare and select is exact for NaN and both zeros.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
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
  %more = fcmp ogt float %x, %acc
  %next = select i1 %more, float %x, float %acc
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret float %next
}
