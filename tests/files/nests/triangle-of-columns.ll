; Each column starts on the diagonal.
; flags: --target x86-64-v4
; says: rewritten by `stagger-triangle`

define void @f(ptr noalias %a, ptr noalias %b, ptr noalias %c) {
entry:
  br label %column

column:
  %j = phi i64 [ 0, %entry ], [ %j.next, %column.latch ]
  br label %row

row:
  %i = phi i64 [ %j, %column ], [ %i.next, %row ]
  %in.b = getelementptr inbounds [64 x float], ptr %b, i64 %i, i64 %j
  %in.c = getelementptr inbounds [64 x float], ptr %c, i64 %i, i64 %j
  %in.a = getelementptr inbounds [64 x float], ptr %a, i64 %i, i64 %j
  %x = load float, ptr %in.b
  %y = load float, ptr %in.c
  %sum = fadd float %x, %y
  store float %sum, ptr %in.a
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, 64
  br i1 %i.done, label %column.latch, label %row

column.latch:
  %j.next = add nuw nsw i64 %j, 1
  %done = icmp eq i64 %j.next, 64
  br i1 %done, label %exit, label %column

exit:
  ret void
}
