; The user lies in a later block, which the previous value dominates.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; flags: --vf 4 --uf 2 --tail fold
; expect: VF 4, UF 2, folded

define i32 @kernel(ptr noalias %out, ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %old = phi i32 [ %start, %entry ], [ %x, %latch ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %odd = trunc i32 %x to i1
  br i1 %odd, label %then, label %latch

then:
  %twice = shl i32 %old, 1
  br label %latch

latch:
  %chosen = phi i32 [ %twice, %then ], [ %x, %loop ]
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %chosen, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %x
}
