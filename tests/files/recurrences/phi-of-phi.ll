; A header phi uses the recurrence: a chain of order three, with a user of each link to sink.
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
  %third = phi i32 [ 3, %entry ], [ %second, %loop ]
  %first = phi i32 [ %start, %entry ], [ %x, %loop ]
  %second = phi i32 [ 2, %entry ], [ %first, %loop ]
  %a = mul i32 %third, 5
  %b = sub i32 %a, %second
  %c = xor i32 %b, %first
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %sum = add i32 %c, %x
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %sum, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %third
}
