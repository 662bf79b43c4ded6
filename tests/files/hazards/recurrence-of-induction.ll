; Catches treating a phi that trails the induction as an induction itself. Its first value (n - 1) is off the line,
; and it is both an address and the result.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i64 @kernel(ptr noalias %out, ptr noalias %in, i64 %n) #0 {
entry:
  %top = add i64 %n, -1
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %before = phi i64 [ %top, %entry ], [ %i, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %before
  %x = load i32, ptr %x.at, align 4
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %x, ptr %out.to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = phi i64 [ %before, %loop ]
  ret i64 %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
