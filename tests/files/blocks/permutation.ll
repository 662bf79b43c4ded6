; An update through a constant permutation has no dependence, and is one load and one store with shuffles.
; flags: --vf 8 --uf 1 --strategy shuffle-runs
; expect: VF 8, UF 1
; says: shuffle-runs: STORE %y

@order = constant [8 x i8] [i8 0, i8 4, i8 1, i8 2, i8 5, i8 7, i8 6, i8 3]

define void @f(ptr noalias %a, ptr noalias %out) {
entry:
  br label %loop

loop:
  %k = phi i64 [ 0, %entry ], [ %k.next, %loop ]
  %entry.at = getelementptr inbounds i8, ptr @order, i64 %k
  %narrow = load i8, ptr %entry.at
  %j = zext i8 %narrow to i64
  %at = getelementptr inbounds i32, ptr %a, i64 %j
  %x = load i32, ptr %at
  %y = mul i32 %x, 3
  store i32 %y, ptr %at
  %to = getelementptr inbounds i32, ptr %out, i64 %k
  store i32 %x, ptr %to
  %k.next = add i64 %k, 1
  %done = icmp eq i64 %k.next, 8
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
