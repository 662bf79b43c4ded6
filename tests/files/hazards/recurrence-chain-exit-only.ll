; Catches wrong exit values for a chain of three phis, listed oldest first and unused inside the loop, above all when
; n is below the chain's depth or the last vector has one lane.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr noalias %out, ptr noalias %in, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %p3 = phi i32 [ 3003, %entry ], [ %p2, %loop ]
  %p2 = phi i32 [ 2002, %entry ], [ %p1, %loop ]
  %p1 = phi i32 [ 1001, %entry ], [ %x, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r3 = phi i32 [ %p3, %loop ]
  %r2 = phi i32 [ %p2, %loop ]
  %r1 = phi i32 [ %p1, %loop ]
  %r0 = phi i32 [ %x, %loop ]
  %out.to = getelementptr inbounds i32, ptr %out, i64 0
  store i32 %r0, ptr %out.to, align 4
  %out.to2 = getelementptr inbounds i32, ptr %out, i64 1
  store i32 %r1, ptr %out.to2, align 4
  %out.to3 = getelementptr inbounds i32, ptr %out, i64 2
  store i32 %r2, ptr %out.to3, align 4
  %out.to4 = getelementptr inbounds i32, ptr %out, i64 3
  store i32 %r3, ptr %out.to4, align 4
  ret void
}

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
