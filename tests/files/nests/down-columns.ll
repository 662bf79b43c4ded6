; Each row depends on the one above, through memory. The lanes are columns.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 0.25
; expect: interchanged (VF 4, UF 1)

define void @f(ptr noalias %a, i64 %rows) {
entry:
  br label %column

column:
  %i = phi i64 [ 0, %entry ], [ %i.next, %column.latch ]
  br label %row

row:
  %j = phi i64 [ 0, %column ], [ %j.next, %row.latch ]
  %above = getelementptr inbounds [10 x i32], ptr %a, i64 %j, i64 %i
  %x = load i32, ptr %above
  %keep = icmp sgt i32 %x, 0
  br i1 %keep, label %write, label %row.latch

write:
  %square = mul i32 %x, %x
  %below = getelementptr inbounds i32, ptr %above, i64 10
  store i32 %square, ptr %below
  br label %row.latch

row.latch:
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, %rows
  br i1 %j.done, label %column.latch, label %row

column.latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, 10
  br i1 %done, label %exit, label %column

exit:
  ret void
}
