; Catches treating best > x ? best : x as a maximum. A NaN replaces the best so far, and the next number replaces the
; NaN.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define float @kernel(ptr %in, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %best = phi float [ -2.0, %entry ], [ %best.next, %loop ]
  %raw.at = getelementptr inbounds float, ptr %in, i64 %i
  %raw = load float, ptr %raw.at, align 4
  %hole = fcmp olt float %raw, -0.75
  %x = select i1 %hole, float 0x7FF8000000000000, float %raw
  %keep = fcmp ogt float %best, %x
  %best.next = select i1 %keep, float %best, float %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = phi float [ %best.next, %loop ]
  ret float %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
