; On request, each vector is folded into a scalar inside the loop.
; flags: --vf 4 --uf 1 --tail epilogue --reduce-in-loop
; expect: VF 4, UF 1
; says: REDUCE
; flags: --vf 2 --uf 3 --tail fold --reduce-in-loop
; expect: VF 2, UF 3, folded

define i32 @f(ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi i32 [ %start, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %next = xor i32 %acc, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %next
}
