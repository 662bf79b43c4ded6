; The loop already works on vectors.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: unsupported-type

define void @f(ptr %out, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %at = getelementptr inbounds <2 x i32>, ptr %out, i64 %i
  store <2 x i32> zeroinitializer, ptr %at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
