; Both arms store to one element, so one store with no mask does for both.
; flags: --vf 4 --uf 1 --target x86-64
; expect: VF 4, UF 1
; says: WIDEN store

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %then, label %else

then:
  store i32 0, ptr %to, align 4
  br label %latch

else:
  %old = load i32, ptr %to, align 4
  %sum = add i32 %old, %x
  store i32 %sum, ptr %to, align 4
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
