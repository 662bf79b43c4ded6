; Catches a trip count of (limit - start) / 3 that forgets to round up, or that a bottom-tested loop runs once when it
; starts at or past its limit.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i64 @kernel(ptr %a, i64 %start, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ %start, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at, align 4
  %y = add i32 %x, 1
  %a.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %a.to, align 4
  %i.next = add nsw i64 %i, 3
  %done = icmp sge i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = phi i64 [ %i.next, %loop ]
  ret i64 %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
