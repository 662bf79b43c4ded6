; Two sums in memory that only some iterations touch, so neither may be loaded before the loop.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1
; says: rewritten by `defer-sums`
; says: nothing else touches the sum

define void @f(ptr %count, ptr noalias %debt, ptr %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %is.large = icmp sgt i32 %x, 3
  br i1 %is.large, label %then, label %latch

then:
  %old = load i32, ptr %count, align 4
  %new = add nsw i32 %old, 1
  store i32 %new, ptr %count, align 4
  %amount = sitofp i32 %x to float
  %before = load float, ptr %debt, align 4
  %after = fsub reassoc float %before, %amount
  store float %after, ptr %debt, align 4
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
