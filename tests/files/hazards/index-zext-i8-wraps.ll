; Catches loading consecutive elements through a zero-extended i8 index that wraps from 255 to 0.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr noalias %out, ptr noalias %in, i8 %start, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %c = phi i8 [ %start, %entry ], [ %c.next, %loop ]
  %j = zext i8 %c to i64
  %x.at = getelementptr inbounds i32, ptr %in, i64 %j
  %x = load i32, ptr %x.at, align 4
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %x, ptr %out.to, align 4
  %c.next = add i8 %c, 1
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
