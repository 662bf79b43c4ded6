; The counter of Rust's `..=` stands still in its last iteration.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1
; says: rewritten by `step-inclusive-ranges`

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %byte = load i8, ptr %from
  %y = add i8 %byte, 3
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %y, ptr %to
  %is.last = icmp uge i64 %i, %n
  %more = xor i1 %is.last, true
  %step = zext i1 %more to i64
  %next = add nuw i64 %i, %step
  %is.past = icmp ugt i64 %next, %n
  %done = select i1 %is.last, i1 true, i1 %is.past
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
