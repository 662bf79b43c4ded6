; Each row is made of the one above, which stays in a phi. The last load is of the row two above, and stays a load.
; flags: --vf 4 --uf 1 --strategy lockstep
; expect: interchanged (VF 4, UF 1)
; says: ; %above = phi
; says: wide: LOAD %older

define void @f(ptr %a, i64 %n, i64 %rows) {
entry:
  br label %column

column:
  %i = phi i64 [ 0, %entry ], [ %i.next, %column.latch ]
  %top = getelementptr inbounds i32, ptr %a, i64 %i
  br label %row

row:
  %j = phi i64 [ 0, %column ], [ %j.next, %row ]
  %first = mul nsw i64 %j, %n
  %older.at = getelementptr inbounds i32, ptr %top, i64 %first
  %above.at = getelementptr inbounds i32, ptr %older.at, i64 %n
  %own.at = getelementptr inbounds i32, ptr %above.at, i64 %n
  %above = load i32, ptr %above.at
  %older = load i32, ptr %older.at
  %square = mul i32 %above, %above
  %own = xor i32 %square, %older
  store i32 %own, ptr %own.at
  %j.next = add nuw nsw i64 %j, 1
  %more = icmp slt i64 %j.next, %rows
  br i1 %more, label %row, label %column.latch

column.latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %column

exit:
  ret void
}
