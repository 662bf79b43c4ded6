; Catches comparing start addresses and ignoring widths. Each 8-byte store also covers the 4 bytes that the next
; iteration loads.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: dependence-cycle

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr %a, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %offset = shl nuw nsw i64 %i, 3
  %from = getelementptr inbounds i8, ptr %a, i64 %offset
  %to = getelementptr inbounds i8, ptr %from, i64 4
  %x = load i32, ptr %from, align 1
  %wide = zext i32 %x to i64
  %y = mul i64 %wide, 12884901893
  store i64 %y, ptr %to, align 1
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
