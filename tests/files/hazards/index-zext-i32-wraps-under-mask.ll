; Catches taking a masked vector's address from lane 0, whose u32 index is just below 2^32 and masked off, while later
; lanes have wrapped to 0.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr noalias %out, ptr noalias %in, i32 %lag, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %i32 = trunc i64 %i to i32
  %c = sub i32 %i32, %lag
  %inside = icmp sge i32 %c, 0
  br i1 %inside, label %copy, label %latch

copy:
  %j = zext nneg i32 %c to i64
  %x.at = getelementptr inbounds i32, ptr %in, i64 %j
  %x = load i32, ptr %x.at, align 4
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %x, ptr %out.to, align 4
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
