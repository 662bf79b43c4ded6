; Catches joining nested conditions with a plain and. The inner one shifts by 40, and is poison, exactly where the
; outer one is false.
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
  %i32 = trunc i64 %i to i32
  %odd = and i32 %i32, 1
  %by = mul nuw nsw i32 %odd, 40
  %fits = icmp ult i32 %by, 32
  br i1 %fits, label %inner, label %latch

inner:
  %bit = shl i32 1, %by
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at, align 4
  %hit = and i32 %x, %bit
  %set = icmp ne i32 %hit, 0
  br i1 %set, label %mark, label %latch

mark:
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 4321, ptr %out.to, align 4
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, 16
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
