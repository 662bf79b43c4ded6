; The even and the odd elements are two sums, and a start that is poison spoils only one.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1

define i32 @f(i64 %n, ptr noalias %a3, i32 %x7, i32 %x9, ptr noalias %a13) {
entry:
  %v10 = add nsw i32 %x9, 2147483647
  %v17 = icmp sgt i64 %n, 0
  br i1 %v17, label %loop.2, label %exit.1
loop.2:
  %i1 = phi i64 [ 0, %entry ], [ %v15, %loop.2 ]
  %acc2 = phi i32 [ 1, %entry ], [ %v6, %loop.2 ]
  %serial8 = phi i32 [ %x7, %entry ], [ %v12, %loop.2 ]
  %serial11 = phi i32 [ %v10, %entry ], [ %serial8, %loop.2 ]
  %v4 = getelementptr inbounds i32, ptr %a3, i64 %i1
  %v5 = load i32, ptr %v4, align 4
  %v6 = add i32 %acc2, %v5
  %v12 = add i32 %serial11, %v5
  %v14 = getelementptr inbounds i32, ptr %a13, i64 %i1
  store i32 %v12, ptr %v14, align 4
  %v15 = add nuw nsw i64 %i1, 1
  %v16 = icmp eq i64 %v15, %n
  br i1 %v16, label %exit.1, label %loop.2
exit.1:
  %phi18 = phi i32 [ %v6, %loop.2 ], [ 0, %entry ]
  ret i32 %phi18
}
