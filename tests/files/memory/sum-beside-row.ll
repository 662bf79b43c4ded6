; `f[i] += x; f[j] -= x`. In `@f`, `j` starts above `i`, so the sum needs no check. In `@g`, the sum may lie anywhere.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1; VF 4, UF 1
; says: rewritten by `forward-stores`
; says: no other store writes what is forwarded

define void @f(ptr noalias %f, i64 %i, ptr noalias %in, i64 %n) {
entry:
  %own = getelementptr inbounds i32, ptr %f, i64 %i
  %first = add nsw i64 %i, 1
  br label %loop

loop:
  %j = phi i64 [ %first, %entry ], [ %j.next, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %j
  %x = load i32, ptr %from, align 4
  %sum = load i32, ptr %own, align 4
  %more = add i32 %sum, %x
  store i32 %more, ptr %own, align 4
  %at = getelementptr inbounds i32, ptr %f, i64 %j
  %other = load i32, ptr %at, align 4
  %less = sub i32 %other, %x
  store i32 %less, ptr %at, align 4
  %j.next = add nuw nsw i64 %j, 1
  %again = icmp slt i64 %j.next, %n
  br i1 %again, label %loop, label %exit

exit:
  ret void
}

define void @g(ptr %f, ptr %own, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %j = phi i64 [ 0, %entry ], [ %j.next, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %j
  %x = load i32, ptr %from, align 4
  %sum = load i32, ptr %own, align 4
  %more = add i32 %sum, %x
  store i32 %more, ptr %own, align 4
  %at = getelementptr inbounds i32, ptr %f, i64 %j
  %other = load i32, ptr %at, align 4
  %less = sub i32 %other, %x
  store i32 %less, ptr %at, align 4
  %j.next = add nuw nsw i64 %j, 1
  %again = icmp slt i64 %j.next, %n
  br i1 %again, label %loop, label %exit

exit:
  ret void
}
