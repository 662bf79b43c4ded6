; Catches checking stores against loads only, or in one direction only when a pointer is written both before and after
; another.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr %a, ptr %b, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %v = trunc i64 %i to i32
  %u = add i32 %v, 5000
  %w = add i32 %v, 9000
  %ahead = add nuw nsw i64 %i, 1
  %a.to = getelementptr inbounds i32, ptr %a, i64 %ahead
  store i32 %v, ptr %a.to, align 4
  %b.to = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 %u, ptr %b.to, align 4
  %a.to2 = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %w, ptr %a.to2, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
