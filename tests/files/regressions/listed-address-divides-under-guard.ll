; An idle lane divides by one, and so misses the address that was listed. The load keeps its mask.
; flags: --vf 4 --uf 1 --strategy gather-scatter
; expect: VF 4, UF 1

@d = global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]

define void @f(ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %pb = getelementptr i32, ptr %b, i64 %i
  %v = load i32, ptr %pb
  %g = icmp sgt i32 %v, 0
  br i1 %g, label %then, label %latch
then:
  %j = add i64 %i, 20
  %o = udiv i64 150, %j
  %pa = getelementptr i32, ptr @d, i64 %o
  %x = load i32, ptr %pa
  store i32 %x, ptr %pb
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %c = icmp eq i64 %next, 8
  br i1 %c, label %exit, label %loop
exit:
  ret void
}
