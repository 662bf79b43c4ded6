; The back end only matches the masks of ascending records, so each field is reversed by a shuffle of its own.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: [0, 2, 4, 6]
; says: [0, 4, 1, 5, 2, 6, 3, 7]

define void @f(ptr noalias %out, ptr noalias %in, i64 %last) {
entry:
  br label %loop

loop:
  %i = phi i64 [ %last, %entry ], [ %i.next, %loop ]
  %from.0 = getelementptr inbounds [2 x i8], ptr %in, i64 %i, i64 0
  %from.1 = getelementptr inbounds [2 x i8], ptr %in, i64 %i, i64 1
  %x = load i8, ptr %from.0
  %y = load i8, ptr %from.1
  %count = trunc i64 %i to i8
  %z = add i8 %y, %count
  %to.0 = getelementptr inbounds [2 x i8], ptr %out, i64 %i, i64 0
  %to.1 = getelementptr inbounds [2 x i8], ptr %out, i64 %i, i64 1
  store i8 %z, ptr %to.0
  store i8 %x, ptr %to.1
  %i.next = add nsw i64 %i, -1
  %done = icmp eq i64 %i, 0
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
