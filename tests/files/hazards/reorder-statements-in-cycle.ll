; Catches reordering two statements to mend one backward dependence when a second, of distance 2, closes a cycle.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 2, UF 1
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 2, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr noalias %a, ptr noalias %b, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %i1 = add nuw nsw i64 %i, 1
  %i2 = add nuw nsw i64 %i, 2
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at, align 4
  %x1 = add i32 %x, 1
  %a.to = getelementptr inbounds i32, ptr %a, i64 %i2
  store i32 %x1, ptr %a.to, align 4
  %y.at = getelementptr inbounds i32, ptr %a, i64 %i
  %y = load i32, ptr %y.at, align 4
  %y3 = mul i32 %y, 3
  %b.to = getelementptr inbounds i32, ptr %b, i64 %i1
  store i32 %y3, ptr %b.to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
