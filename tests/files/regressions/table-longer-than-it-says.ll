; Both tables have at least two bytes and may have more, so an index may not be clamped to those.
; flags: --vf 4 --uf 1
; expect: unsafe-speculation; unsafe-speculation

@table = external global [2 x i8]

define i64 @argument(ptr dereferenceable(2) %table, ptr dereferenceable(64) %s) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %p = getelementptr i8, ptr %s, i64 %i
  %x = load i8, ptr %p
  %k = zext i8 %x to i64
  %q = getelementptr i8, ptr %table, i64 %k
  %entry.value = load i8, ptr %q
  %found = icmp eq i8 %entry.value, 7
  br i1 %found, label %exit, label %latch

latch:
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %i
}

define i64 @global(ptr dereferenceable(64) %s) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %p = getelementptr i8, ptr %s, i64 %i
  %x = load i8, ptr %p
  %k = zext i8 %x to i64
  %q = getelementptr i8, ptr @table, i64 %k
  %entry.value = load i8, ptr %q
  %found = icmp eq i8 %entry.value, 7
  br i1 %found, label %exit, label %latch

latch:
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %i
}
