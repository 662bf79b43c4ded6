; Catches committing the wrong lanes on an early exit. In the leaving iteration the first store happens, but not the
; second, nor the division by zero.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i32 @kernel(ptr noalias %seen, ptr noalias %out, ptr noalias %in, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %prev = phi i32 [ -1, %entry ], [ %x, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at, align 4
  %seen.to = getelementptr inbounds i32, ptr %seen, i64 %i
  store i32 %x, ptr %seen.to, align 4
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %exit, label %latch

latch:
  %q = udiv i32 9999, %x
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %q, ptr %out.to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = phi i32 [ %prev, %loop ], [ %q, %latch ]
  ret i32 %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
