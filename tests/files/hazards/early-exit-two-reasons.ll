; Catches ranking two exits by their order in the body rather than by lane, and summing lanes at or after the one that
; leaves.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i64 @kernel(ptr %a, ptr %b, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %sum = phi i64 [ 0, %entry ], [ %sum.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at, align 4
  %first = icmp eq i32 %x, 0
  br i1 %first, label %exit, label %second

second:
  %y.at = getelementptr inbounds i32, ptr %b, i64 %i
  %y = load i32, ptr %y.at, align 4
  %wide = zext i32 %x to i64
  %sum.next = add i64 %sum, %wide
  %other = icmp eq i32 %y, 0
  br i1 %other, label %exit, label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %total = phi i64 [ %sum, %loop ], [ %sum.next, %second ], [ %sum.next, %latch ]
  %reason = phi i64 [ 1000000, %loop ], [ 2000000, %second ], [ 3000000, %latch ]
  %r = add i64 %total, %reason
  ret i64 %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
