; The terms of a row are rolled up, and the nest that this makes is collapsed, so that one vector holds several rows.
; flags: --target x86-64-v3
; says: rewritten by `roll`
; says: rewritten by `collapse`

define i32 @f(ptr %a, i64 %pitch) {
entry:
  br label %loop

loop:
  %y = phi i64 [ 0, %entry ], [ %y.next, %loop ]
  %row = phi ptr [ %a, %entry ], [ %row.next, %loop ]
  %s.0 = phi i32 [ 0, %entry ], [ %s.8, %loop ]
  %at.0 = getelementptr inbounds i8, ptr %row, i64 0
  %x.0 = load i8, ptr %at.0
  %w.0 = zext i8 %x.0 to i32
  %q.0 = mul i32 %w.0, %w.0
  %s.1 = add i32 %s.0, %q.0
  %at.1 = getelementptr inbounds i8, ptr %row, i64 1
  %x.1 = load i8, ptr %at.1
  %w.1 = zext i8 %x.1 to i32
  %q.1 = mul i32 %w.1, %w.1
  %s.2 = add i32 %s.1, %q.1
  %at.2 = getelementptr inbounds i8, ptr %row, i64 2
  %x.2 = load i8, ptr %at.2
  %w.2 = zext i8 %x.2 to i32
  %q.2 = mul i32 %w.2, %w.2
  %s.3 = add i32 %s.2, %q.2
  %at.3 = getelementptr inbounds i8, ptr %row, i64 3
  %x.3 = load i8, ptr %at.3
  %w.3 = zext i8 %x.3 to i32
  %q.3 = mul i32 %w.3, %w.3
  %s.4 = add i32 %s.3, %q.3
  %at.4 = getelementptr inbounds i8, ptr %row, i64 4
  %x.4 = load i8, ptr %at.4
  %w.4 = zext i8 %x.4 to i32
  %q.4 = mul i32 %w.4, %w.4
  %s.5 = add i32 %s.4, %q.4
  %at.5 = getelementptr inbounds i8, ptr %row, i64 5
  %x.5 = load i8, ptr %at.5
  %w.5 = zext i8 %x.5 to i32
  %q.5 = mul i32 %w.5, %w.5
  %s.6 = add i32 %s.5, %q.5
  %at.6 = getelementptr inbounds i8, ptr %row, i64 6
  %x.6 = load i8, ptr %at.6
  %w.6 = zext i8 %x.6 to i32
  %q.6 = mul i32 %w.6, %w.6
  %s.7 = add i32 %s.6, %q.6
  %at.7 = getelementptr inbounds i8, ptr %row, i64 7
  %x.7 = load i8, ptr %at.7
  %w.7 = zext i8 %x.7 to i32
  %q.7 = mul i32 %w.7, %w.7
  %s.8 = add i32 %s.7, %q.7
  %row.next = getelementptr i8, ptr %row, i64 %pitch
  %y.next = add i64 %y, 1
  %done = icmp eq i64 %y.next, 8
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %s.8
}
