; Catches taking two phis that only feed each other for recurrences or invariants, or updating them one after the
; other.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i32 @kernel(ptr noalias %out, ptr noalias %in, i32 %k, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %p = phi i32 [ %k, %entry ], [ %q, %loop ]
  %q = phi i32 [ 4097, %entry ], [ %p, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at, align 4
  %y = add i32 %x, %p
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = phi i32 [ %q, %loop ]
  ret i32 %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
