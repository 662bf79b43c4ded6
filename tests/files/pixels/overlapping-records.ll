; The next pixel overwrites the fourth byte of each, so only the last lane stores it.
; flags: --vf 8 --uf 2 --strategy store-last-lane
; expect: VF 8, UF 2
; says: store-last-lane

define void @f(ptr noalias %out, ptr noalias %grey, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i8, ptr %grey, i64 %i
  %x = load i8, ptr %from
  %y = add i8 %x, 1
  %r = getelementptr inbounds [3 x i8], ptr %out, i64 %i
  %g = getelementptr inbounds i8, ptr %r, i64 1
  %b = getelementptr inbounds i8, ptr %r, i64 2
  %a = getelementptr inbounds i8, ptr %r, i64 3
  store i8 %x, ptr %r
  store i8 %y, ptr %g
  store i8 %x, ptr %b
  store i8 %y, ptr %a
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
