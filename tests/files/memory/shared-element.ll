; Pairs of iterations read one element, so half a vector is loaded and spread.
; flags: --vf 8 --uf 1
; expect: VF 8, UF 1
; says: [0, 0, 1, 1, 2, 2, 3, 3]

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %half = lshr i64 %i, 1
  %from = getelementptr inbounds i32, ptr %in, i64 %half
  %x = load i32, ptr %from, align 4
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %x, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
