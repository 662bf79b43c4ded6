; The previous value is the counter, and the start is off its line.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: %old: first-order recurrence
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define i64 @f(ptr noalias %out, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i64 [ 40, %entry ], [ %i, %loop ]
  %out.to = getelementptr inbounds i64, ptr %out, i64 %i
  store i64 %old, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %old
}
