; The phi is a pointer, which starts in another array.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: %old: first-order recurrence
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, ptr noalias %first, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi ptr [ %first, %entry ], [ %x.at, %loop ]
  %y = load i32, ptr %old
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %z = sub i32 %x, %y
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %z, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
