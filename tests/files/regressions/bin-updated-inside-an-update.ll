; Where the two bins are one, the second store undoes the first.
; flags: --vf 4 --uf 1
; expect: overlap

define void @f(ptr noalias %bins, ptr noalias %s, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %p = getelementptr i64, ptr %s, i64 %i
  %x = load i64, ptr %p
  %j = and i64 %x, 1
  %high = lshr i64 %x, 1
  %k = and i64 %high, 1
  %a = getelementptr i32, ptr %bins, i64 %j
  %b = getelementptr i32, ptr %bins, i64 %k
  %a.old = load i32, ptr %a
  %b.old = load i32, ptr %b
  %a.new = add i32 %a.old, 1
  %b.new = add i32 %b.old, 1
  store i32 %a.new, ptr %a
  store i32 %b.new, ptr %b
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
