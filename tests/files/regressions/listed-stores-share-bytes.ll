; The last store overwrites halves of the first two, so the row cannot be written in the order of its addresses.
; flags: --vf 4 --uf 1 --strategy shuffle-runs
; expect: VF 4, UF 1

@t = constant [4 x i64] [i64 0, i64 4, i64 8, i64 2]
define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %pb = getelementptr i32, ptr %b, i64 %i
  %v = load i32, ptr %pb
  %pt = getelementptr i64, ptr @t, i64 %i
  %o = load i64, ptr %pt
  %pa = getelementptr i8, ptr %a, i64 %o
  store i32 %v, ptr %pa, align 1
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %c = icmp eq i64 %next, 4
  br i1 %c, label %exit, label %loop
exit:
  ret void
}
