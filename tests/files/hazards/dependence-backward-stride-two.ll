; Catches getting a dependence's sign wrong in a descending loop, or counting its distance in elements (6) rather than
; iterations (3).
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 2, UF 1
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 2, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr %a, i64 %n) #0 {
entry:
  %top = add i64 %n, -1
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %back = sub nsw i64 %top, %i
  %to = shl nsw i64 %back, 1
  %from = add nsw i64 %to, 6
  %x.at = getelementptr inbounds i32, ptr %a, i64 %from
  %x = load i32, ptr %x.at, align 4
  %y = add i32 %x, 1
  %a.to = getelementptr inbounds i32, ptr %a, i64 %to
  store i32 %y, ptr %a.to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
