; Catches rewriting repeated float addition as start + i * step without fast-math flags. The two round differently.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: strict-float

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define float @kernel(ptr %out, float %step, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %t = phi float [ 1.0, %entry ], [ %t.next, %loop ]
  %out.to = getelementptr inbounds float, ptr %out, i64 %i
  store float %t, ptr %out.to, align 4
  %t.next = fadd float %t, %step
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = phi float [ %t.next, %loop ]
  ret float %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
