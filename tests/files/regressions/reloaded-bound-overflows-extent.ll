; The bound is huge until the loop overwrites it, so the extent of the store wraps around.
; flags: --vf 8 --uf 1 --target x86-64-v2

define void @f(i64 %n, ptr %a2, i64 %x4, i64 %x10, ptr %a13) {
entry:
  store i64 2305843009213693952, ptr %a2, align 8
  %v11 = srem i64 %x10, 3
  %v18 = icmp sgt i64 %n, 0
  br i1 %v18, label %loop.2, label %exit.1
loop.2:
  %i1 = phi i64 [ 0, %entry ], [ %v15, %loop.2 ]
  %rec3 = phi i64 [ 1, %entry ], [ 1, %loop.2 ]
  %rec7 = phi i64 [ 1, %entry ], [ %v5, %loop.2 ]
  %v5 = add i64 %rec3, %x4
  %v6 = add i64 1, %rec3
  %v8 = add i64 %rec7, -9223372036854775808
  %v9 = add i64 %v8, %v6
  %v12 = mul i64 %i1, %v11
  %v14 = getelementptr inbounds i64, ptr %a13, i64 %v12
  store i64 %v9, ptr %v14, align 8
  %v15 = add nuw nsw i64 %i1, 1
  %v16 = load i64, ptr %a2, align 8
  %v17 = icmp sge i64 %v15, %v16
  br i1 %v17, label %exit.1, label %loop.2
exit.1:
  ret void
}
