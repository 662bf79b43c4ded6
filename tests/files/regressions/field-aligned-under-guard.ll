; The first field is aligned only if it is stored, so the masked store of the record takes the alignment of the second.
; flags: --vf 4 --uf 1 --strategy masked-interleave
; expect: VF 4, UF 1
; says: masked-interleave

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %pb = getelementptr i32, ptr %b, i64 %i
  %v = load i32, ptr %pb
  %j = mul i64 %i, 8
  %o = add i64 %j, 5
  %p1 = getelementptr i8, ptr %a, i64 %o
  store i32 %v, ptr %p1, align 1
  %g = icmp eq i32 %v, 12345
  br i1 %g, label %then, label %latch
then:
  %p0 = getelementptr i8, ptr %p1, i64 -4
  store i32 %v, ptr %p0, align 4
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %c = icmp eq i64 %next, 16
  br i1 %c, label %exit, label %loop
exit:
  ret void
}
