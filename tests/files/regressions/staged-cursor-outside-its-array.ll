; The cursor starts one byte before the output, so its last value must not be computed `inbounds`.
; flags: --target x86-64-v3
; says: rewritten by `stage-outputs`

define ptr @f(ptr noalias %out, ptr noalias %in, i64 %extra) {
entry:
  %few = and i64 %extra, 63
  %n = add i64 %few, 256
  %before = getelementptr i8, ptr %out, i64 -1
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %copy ]
  %at = phi ptr [ %before, %entry ], [ %to, %copy ]
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %from
  %is.odd = trunc i8 %x to i1
  br i1 %is.odd, label %escape, label %copy

escape:
  %first = getelementptr i8, ptr %at, i64 1
  store i8 92, ptr %first
  br label %copy

copy:
  %last = phi ptr [ %first, %escape ], [ %at, %loop ]
  %to = getelementptr i8, ptr %last, i64 1
  store i8 %x, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret ptr %to
}
