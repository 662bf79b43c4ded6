; Each byte is copied, and a quote gets a backslash before it.
; flags: --target x86-64-v3
; says: rewritten by `stage-outputs`

define ptr @f(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %copy ]
  %at = phi ptr [ %out, %entry ], [ %after, %copy ]
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %from
  %is.quote = icmp eq i8 %x, 34
  br i1 %is.quote, label %escape, label %copy

escape:
  store i8 92, ptr %at
  %second = getelementptr inbounds i8, ptr %at, i64 1
  br label %copy

copy:
  %to = phi ptr [ %second, %escape ], [ %at, %loop ]
  store i8 %x, ptr %to
  %after = getelementptr inbounds i8, ptr %to, i64 1
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret ptr %after
}
