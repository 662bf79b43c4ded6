; Each part has its own partial sums.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2
; snapshot: yes
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define i32 @f(ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi i32 [ %start, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %next = add nsw i32 %acc, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %next
}
