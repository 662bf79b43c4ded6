; Catches doing byte-in, byte-out arithmetic in i8. The sum's carry is shifted back down, and shift amounts reach 15.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %by, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at, align 1
  %s.at = getelementptr inbounds i8, ptr %by, i64 %i
  %s = load i8, ptr %s.at, align 1
  %x32 = zext i8 %x to i32
  %s32 = zext i8 %s to i32
  %sum = add nuw nsw i32 %x32, 200
  %down = lshr i32 %sum, %s32
  %up = shl nuw nsw i32 %x32, %s32
  %both = xor i32 %down, %up
  %y = trunc i32 %both to i8
  %out.to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %y, ptr %out.to, align 1
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
