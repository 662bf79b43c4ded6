; The search runs eight iterations one by one, so the lanes that share an element do not start with a vector.
; flags: --target icelake-server --strategy repeat-elements

define i64 @f(i64 %n, ptr noalias %out, ptr noalias %table, i8 %key) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %low = trunc i64 %i to i8
  %square = mul i8 %low, %low
  %is.found = icmp eq i8 %square, %key
  br i1 %is.found, label %exit, label %body

body:
  %group = lshr i64 %i, 4
  %from = getelementptr inbounds i8, ptr %table, i64 %group
  %scale = load i8, ptr %from
  %product = mul i8 %scale, %square
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %product, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp sge i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %i
}
