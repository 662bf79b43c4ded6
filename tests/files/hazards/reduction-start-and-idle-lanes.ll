; Catches putting zero, or another copy of the start value, into spare and masked-off lanes of a product, an xor and a
; maximum of negative numbers.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1, folded

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @kernel(ptr noalias %ends, ptr noalias %in, i32 %start, i64 %n) #0 {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %product = phi i32 [ %start, %entry ], [ %product.next, %loop ]
  %parity = phi i32 [ %start, %entry ], [ %parity.next, %loop ]
  %most = phi i32 [ %start, %entry ], [ %most.next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at, align 4
  %odd = or i32 %x, 1
  %product.next = mul i32 %product, %odd
  %parity.next = xor i32 %parity, %odd
  %most.next = call i32 @llvm.smax.i32(i32 %most, i32 %x)
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r0 = phi i32 [ %product.next, %loop ]
  %r1 = phi i32 [ %parity.next, %loop ]
  %r2 = phi i32 [ %most.next, %loop ]
  %ends.to = getelementptr inbounds i32, ptr %ends, i64 0
  store i32 %r0, ptr %ends.to, align 4
  %ends.to2 = getelementptr inbounds i32, ptr %ends, i64 1
  store i32 %r1, ptr %ends.to2, align 4
  %ends.to3 = getelementptr inbounds i32, ptr %ends, i64 2
  store i32 %r2, ptr %ends.to3, align 4
  ret void
}

declare i32 @llvm.smax.i32(i32, i32)

attributes #0 = { nounwind "target-cpu"="x86-64-v3" }
