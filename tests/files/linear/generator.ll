; Both coefficients are constant, so each lane jumps ahead.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: linear
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi i32 [ 1, %entry ], [ %next, %loop ]
  %scaled = mul i32 %acc, 69069
  %next = add i32 %scaled, 1
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %next, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
