; Catches turning an in-place float prefix sum, carried through memory, into a log-step scan without fast-math flags.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: strict-float

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr %a, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %ahead = add nuw nsw i64 %i, 1
  %before.at = getelementptr inbounds float, ptr %a, i64 %i
  %before = load float, ptr %before.at, align 4
  %x.at = getelementptr inbounds float, ptr %a, i64 %ahead
  %x = load float, ptr %x.at, align 4
  %y = fadd float %before, %x
  store float %y, ptr %x.at, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
