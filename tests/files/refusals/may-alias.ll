; The gather may read anything, so no check can keep it apart from the store.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: may-alias
; says: restrict

define void @f(ptr %out, ptr noalias %in, ptr %table, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %slot.at = getelementptr inbounds i64, ptr %in, i64 %i
  %slot = load i64, ptr %slot.at
  %y.at = getelementptr inbounds i32, ptr %table, i64 %slot
  %y = load i32, ptr %y.at
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
