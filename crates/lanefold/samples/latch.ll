; for (i = 0; i < n; i++) out[i] = x = (x | set[i]) & keep[i];
define i32 @latch(ptr noalias %out, ptr noalias %set, ptr noalias %keep, i32 %start, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi i32 [ %start, %entry ], [ %lowered, %loop ]
  %set.at = getelementptr inbounds i32, ptr %set, i64 %i
  %ones = load i32, ptr %set.at
  %keep.at = getelementptr inbounds i32, ptr %keep, i64 %i
  %kept = load i32, ptr %keep.at
  %raised = or i32 %x, %ones
  %lowered = and i32 %raised, %kept
  %out.at = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %lowered, ptr %out.at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %lowered
}
