; The phi has no user in the loop. With a folded tail, its value may lie in an earlier part or iteration.
; flags: --vf 2 --uf 2 --tail fold
; expect: VF 2, UF 2, folded
; snapshot: yes
; flags: --vf 1 --uf 3 --tail epilogue
; expect: VF 1, UF 3
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1

define i32 @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ -1, %entry ], [ %x, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %x, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %old
}
