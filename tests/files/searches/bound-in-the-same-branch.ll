; One branch tests the data and the counter. The counter still bounds the arrays, so they can be checked.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1
; says: never overlap

define void @f(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %byte = trunc i32 %x to i8
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %byte, ptr %to, align 1
  %i.next = add nuw nsw i64 %i, 1
  %zero = icmp eq i32 %x, 0
  %last = icmp eq i64 %i.next, %n
  %done = select i1 %zero, i1 true, i1 %last
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
