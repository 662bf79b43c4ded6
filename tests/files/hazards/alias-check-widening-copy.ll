; Catches checking only the distance between two starts when the strides differ. The wider stores catch up with loads
; that begin far ahead.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr %out, ptr %in, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %x.at, align 1
  %wide = zext i8 %x to i32
  %y = mul i32 %wide, 16843011
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
