; for (i = 0; i < n; i++) out[i] = x = min(max(x, low[i]), high[i]);
define i32 @backlash(ptr noalias %out, ptr noalias %low, ptr noalias %high, i32 %start, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi i32 [ %start, %entry ], [ %lowered, %loop ]
  %low.at = getelementptr inbounds i32, ptr %low, i64 %i
  %least = load i32, ptr %low.at
  %high.at = getelementptr inbounds i32, ptr %high, i64 %i
  %most = load i32, ptr %high.at
  %raised = call i32 @llvm.smax.i32(i32 %x, i32 %least)
  %lowered = call i32 @llvm.smin.i32(i32 %raised, i32 %most)
  %out.at = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %lowered, ptr %out.at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %lowered
}

declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)
