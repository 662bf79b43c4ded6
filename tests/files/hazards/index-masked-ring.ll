; Catches treating i & 15 as consecutive and independent. It wraps inside VF * UF lanes, onto elements that were just
; written.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: overlap

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr noalias %ring, ptr noalias %in, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %j = and i64 %i, 15
  %old.at = getelementptr inbounds i32, ptr %ring, i64 %j
  %old = load i32, ptr %old.at, align 4
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at, align 4
  %y = add i32 %old, %x
  %ring.to = getelementptr inbounds i32, ptr %ring, i64 %j
  store i32 %y, ptr %ring.to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
