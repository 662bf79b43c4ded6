; The nest that stays behind an interchange's runtime check was interchanged again by a second run.

define void @f(ptr noalias %a, i64 %n) {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner

inner:
  %k = phi i64 [ 0, %outer ], [ %k.next, %inner ]
  %from = getelementptr inbounds [512 x i32], ptr %a, i64 %k, i64 %i
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  %to = getelementptr inbounds i32, ptr %from, i64 512
  store i32 %y, ptr %to
  %k.next = add nuw nsw i64 %k, 1
  %k.done = icmp eq i64 %k.next, 2
  br i1 %k.done, label %latch, label %inner

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %outer

exit:
  ret void
}
