; Catches shrinking an i32 sum to i8 because the phi is masked to a byte. The last addition's carry survives into the
; result.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i32 @kernel(ptr %in, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 255, %entry ], [ %sum.next, %loop ]
  %byte = and i32 %sum, 255
  %x.at = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %x.at, align 1
  %wide = zext i8 %x to i32
  %sum.next = add i32 %byte, %wide
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = phi i32 [ %sum.next, %loop ]
  ret i32 %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
