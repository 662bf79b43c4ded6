; Catches evaluating a second exit's bound ahead of the loop. It divides by k, and the first exit leaves before that
; when k is zero.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i64 @kernel(ptr %out, i64 %k, i64 %n) #0 {
entry:
  %most = mul i64 %k, 40
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %stop = icmp uge i64 %i, %most
  br i1 %stop, label %exit, label %latch

latch:
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 1234, ptr %out.to, align 4
  %share = udiv i64 %n, %k
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp uge i64 %i, %share
  br i1 %done, label %exit, label %loop

exit:
  %r = phi i64 [ -1, %loop ], [ %i, %latch ]
  ret i64 %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
