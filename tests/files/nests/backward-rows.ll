; A serial filter runs backwards along each row of bytes, in place. Tiles are loaded and stored whole.
; flags: --vf 16 --strategy lockstep,transpose
; expect: interchanged (VF 16, UF 1)
; says: transpose: LOAD %x = every 19 bytes
; says: transpose: STORE %next, every 19 bytes

define void @f(ptr %a, i64 %rows) {
entry:
  br label %row

row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.latch ]
  br label %along

along:
  %j = phi i64 [ 18, %row ], [ %j.next, %along ]
  %state = phi i8 [ 1, %row ], [ %next, %along ]
  %at = getelementptr inbounds [19 x i8], ptr %a, i64 %i, i64 %j
  %x = load i8, ptr %at
  %half = lshr i8 %state, 1
  %next = add i8 %half, %x
  store i8 %next, ptr %at
  %j.next = add nsw i64 %j, -1
  %more = icmp ne i64 %j, 0
  br i1 %more, label %along, label %row.latch

row.latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %rows
  br i1 %done, label %exit, label %row

exit:
  ret void
}
