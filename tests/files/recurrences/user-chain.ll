; Three users in a row stand before the previous value, and all must sink in order.
; flags: --vf 2 --uf 2 --tail epilogue
; expect: VF 2, UF 2
; snapshot: yes
; flags: --vf 4 --uf 2 --tail fold
; expect: VF 4, UF 2, folded

define i32 @kernel(ptr noalias %out, ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ %start, %entry ], [ %x, %loop ]
  %a = mul i32 %old, 3
  %b = xor i32 %a, 85
  %c = ashr i32 %b, 1
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %sum = add i32 %c, %x
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %sum, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %x
}
