; The second statement writes what the first reads one iteration later, so the two swap.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; snapshot: yes
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, ptr noalias %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %y.at = getelementptr inbounds i32, ptr %a, i64 %i
  %y = load i32, ptr %y.at
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %j = add nuw nsw i64 %i, 1
  %a.to = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 %x, ptr %a.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
