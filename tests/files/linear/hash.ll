; h = 33 * h + x, spelt with a shift. Only the last value is used, so each lane has an accumulator.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: linear
; snapshot: yes
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define i32 @f(ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi i32 [ 1, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %shifted = shl i32 %acc, 5
  %scaled = add i32 %shifted, %acc
  %next = add i32 %scaled, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %next
}
