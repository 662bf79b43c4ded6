; Catches merging two strided loads into one wide load above a store that the second must see, and writing the group's
; unused third member.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr noalias %a, ptr noalias %in, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %j = mul nuw nsw i64 %i, 3
  %k = add nuw nsw i64 %j, 1
  %first.at = getelementptr inbounds i32, ptr %a, i64 %j
  %first = load i32, ptr %first.at, align 4
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at, align 4
  %a.to = getelementptr inbounds i32, ptr %a, i64 %k
  store i32 %x, ptr %a.to, align 4
  %second.at = getelementptr inbounds i32, ptr %a, i64 %k
  %second = load i32, ptr %second.at, align 4
  %y = sub i32 %first, %second
  %a.to2 = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 %y, ptr %a.to2, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
