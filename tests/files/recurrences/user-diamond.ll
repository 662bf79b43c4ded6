; A walk over the uses reaches %join before %long.2; the sunk users must keep their dominance order.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; snapshot: yes
; flags: --vf 4 --uf 2 --tail fold
; expect: VF 4, UF 2, folded

define i32 @kernel(ptr noalias %out, ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ %start, %entry ], [ %x, %loop ]
  %long.1 = add i32 %old, 7
  %long.2 = mul i32 %long.1, %long.1
  %join = sub i32 %old, %long.2
  %last = xor i32 %join, %long.1
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %sum = add i32 %last, %x
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %sum, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %x
}
