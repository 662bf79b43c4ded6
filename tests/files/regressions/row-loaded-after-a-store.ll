; The row of `%w` holds the element of `%x4` too, which by then is overwritten. `%x4` keeps what was loaded for it.
; flags: --vf 4 --uf 1 --strategy load-rows
; expect: VF 4, UF 1
; says: load-rows

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %pb = getelementptr i32, ptr %b, i64 %i
  %v = load i32, ptr %pb
  %g = icmp sgt i32 %v, 0
  br i1 %g, label %then, label %latch
then:
  %j = mul nsw i64 %i, 5
  %p0 = getelementptr i32, ptr %a, i64 %j
  %p1 = getelementptr i32, ptr %p0, i64 1
  %p4 = getelementptr i32, ptr %p0, i64 4
  %p5 = getelementptr i32, ptr %p0, i64 5
  store i32 %v, ptr %p1
  %x0 = load i32, ptr %p0
  %x1 = load i32, ptr %p1
  %x4 = load i32, ptr %p4
  %s = add i32 %x0, %x1
  store i32 %s, ptr %p4
  %w = load i32, ptr %p5
  %r = mul i32 %x4, %w
  store i32 %r, ptr %pb
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %c = icmp eq i64 %next, 40
  br i1 %c, label %exit, label %loop
exit:
  ret void
}
