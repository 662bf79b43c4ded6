; One user of two recurrences must sink after the later of the two previous values.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; flags: --vf 4 --uf 2 --tail fold
; expect: VF 4, UF 2, folded

define i32 @kernel(ptr noalias %out, ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old.x = phi i32 [ %start, %entry ], [ %x, %loop ]
  %old.y = phi i32 [ 9, %entry ], [ %y, %loop ]
  %mix = sub i32 %old.x, %old.y
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %y = mul i32 %x, %x
  %sum = add i32 %mix, %y
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %sum, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %old.y
}
