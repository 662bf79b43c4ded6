; With a folded tail, both the user and the previous value are divisions in replicate regions.
; flags: --vf 2 --uf 1 --tail fold --replicate-predicated
; expect: VF 2, UF 1, folded
; says: pred.
; snapshot: yes
; flags: --vf 4 --uf 2 --tail fold
; expect: VF 4, UF 2, folded

define i32 @kernel(ptr noalias %out, ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ %start, %entry ], [ %new, %loop ]
  %rest = urem i32 1000003, %old
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %new = udiv i32 100000, %x
  %sum = add i32 %rest, %new
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %sum, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %new
}
