; Catches finding the last match as a maximum seeded with the start value, which may exceed every index, or leaking a
; sentinel when nothing matches.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i64 @kernel(ptr %in, i64 %fallback, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %where = phi i64 [ %fallback, %entry ], [ %where.next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at, align 4
  %hit = icmp eq i32 %x, 0
  %where.next = select i1 %hit, i64 %i, i64 %where
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = phi i64 [ %where.next, %loop ]
  ret i64 %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
