; The sunk division feeds a reduction, and masked-off lanes must add nothing to it.
; flags: --vf 2 --uf 1 --tail fold --replicate-predicated
; expect: VF 2, UF 1, folded
; says: pred.
; snapshot: yes
; flags: --vf 4 --uf 2 --tail fold
; expect: VF 4, UF 2, folded

define i32 @kernel(ptr %in, i32 %modulus, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ 77, %entry ], [ %wide, %loop ]
  %total = phi i32 [ 5, %entry ], [ %total.next, %loop ]
  %rest = srem i32 %old, %modulus
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %from, align 1
  %wide = sext i8 %x to i32
  %term = mul i32 %rest, %wide
  %total.next = add i32 %total, %term
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %total.next
}
