; The option grants what the flags do not.
; flags: --vf 4 --uf 1 --tail epilogue --reassociate
; expect: VF 4, UF 1
; says: WIDEN-REDUCTION-PHI

define float @f(ptr noalias %in, float %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi float [ %start, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %x.at
  %next = fadd float %acc, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret float %next
}
