; The search runs eight iterations one by one, so its vectors do not start at a multiple of their lanes.
; flags: --target icelake-server --strategy periodic
; says: periodic

define i64 @f(i64 %n, ptr noalias %out, i8 %key) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %low = trunc i64 %i to i8
  %square = mul i8 %low, %low
  %is.found = icmp eq i8 %square, %key
  br i1 %is.found, label %exit, label %body

body:
  %phase = and i8 %low, 15
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %phase, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp sge i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %i
}
