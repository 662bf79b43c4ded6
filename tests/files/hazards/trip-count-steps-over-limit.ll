; Catches dividing the distance by the step when an i8 counter steps over its limit and wraps, up to twice, before it
; meets it.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i64 @kernel(ptr %out, i8 %limit, i64 %n) #0 {
entry:
  br label %loop

loop:
  %c = phi i8 [ 0, %entry ], [ %c.next, %loop ]
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %y = zext i8 %c to i32
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %c.next = add i8 %c, 3
  %done = icmp eq i8 %c.next, %limit
  br i1 %done, label %exit, label %loop

exit:
  %r = phi i64 [ %i.next, %loop ]
  ret i64 %r
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
