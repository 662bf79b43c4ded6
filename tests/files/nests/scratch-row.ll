; Every column overwrites one row of scratch, which keeps what the last lane stored.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 0.25
; expect: interchanged (VF 4, UF 1)

define void @f(ptr noalias %a, ptr noalias %scratch, i64 %rows) {
entry:
  br label %column

column:
  %i = phi i64 [ 0, %entry ], [ %i.next, %column.latch ]
  br label %row

row:
  %j = phi i64 [ 0, %column ], [ %j.next, %row ]
  %old = phi i32 [ 1, %column ], [ %new, %row ]
  %at = getelementptr inbounds [10 x i32], ptr %a, i64 %j, i64 %i
  %x = load i32, ptr %at
  %square = mul i32 %old, %old
  %new = add i32 %square, %x
  store i32 %new, ptr %at
  %kept = getelementptr inbounds i32, ptr %scratch, i64 %j
  store i32 %new, ptr %kept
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
