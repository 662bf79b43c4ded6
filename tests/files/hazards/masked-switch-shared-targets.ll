; Catches wrong edge masks when cases share a block, one case names the default block, and one block falls into
; another.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr noalias %out, ptr noalias %in, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at, align 4
  switch i32 %x, label %other [ i32 0, label %low i32 1, label %low i32 2, label %other i32 3, label %latch i32 4, label %latch i32 5, label %mid ]

low:
  br label %mid

mid:
  %m = phi i32 [ 10, %low ], [ 20, %loop ]
  br label %latch

other:
  %o = mul i32 %x, 100
  br label %latch

latch:
  %y = phi i32 [ %m, %mid ], [ %o, %other ], [ -1, %loop ], [ -1, %loop ]
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
