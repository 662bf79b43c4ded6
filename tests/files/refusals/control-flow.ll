; The body holds a cycle with two entries.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: control-flow

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %odd = trunc i32 %x to i1
  br i1 %odd, label %left, label %right

left:
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 1, ptr %out.to
  br label %right

right:
  %again = icmp eq i32 %x, 4
  br i1 %again, label %left, label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
