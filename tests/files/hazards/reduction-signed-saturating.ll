; Catches reassociating a signed saturating sum, which depends on the order of its terms.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i8 @kernel(ptr %in, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i8 [ 0, %entry ], [ %sum.next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %x.at, align 1
  %sum.next = call i8 @llvm.sadd.sat.i8(i8 %sum, i8 %x)
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = phi i8 [ %sum.next, %loop ]
  ret i8 %r
}

declare i8 @llvm.sadd.sat.i8(i8, i8)

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
