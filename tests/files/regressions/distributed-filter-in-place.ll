; A filter may run in place only in the order of the source, which distribution does not keep.
; flags: --vf 4 --uf 3 --target x86-64-v2

define i64 @f(i32 %n, ptr %a1, ptr %a7, ptr %a12) {
entry:
  %v2 = getelementptr inbounds i32, ptr %a1, i32 %n
  %v32 = icmp sgt i32 %n, 0
  br i1 %v32, label %loop.2, label %exit.1
loop.2:
  %i3 = phi ptr [ %a1, %entry ], [ %v28, %join.4 ]
  %hash6 = phi i32 [ 1, %entry ], [ %v11, %join.4 ]
  %j8 = phi ptr [ %a7, %entry ], [ %v29, %join.4 ]
  %j13 = phi i64 [ 0, %entry ], [ %v30, %join.4 ]
  %cursor17 = phi i64 [ 0, %entry ], [ %phi20, %join.4 ]
  %v4 = load i32, ptr %i3, align 4
  %v5 = add i32 %v4, 1
  %v9 = load i32, ptr %j8, align 4
  %v10 = mul i32 %hash6, 31
  %v11 = add i32 %v10, %v9
  %v14 = getelementptr inbounds i32, ptr %a12, i64 %j13
  %v15 = load i32, ptr %v14, align 4
  %v16 = icmp sgt i32 %v15, 1
  br i1 %v16, label %then.3, label %join.4
then.3:
  %v18 = add nsw i64 %cursor17, 1
  %v19 = getelementptr inbounds i32, ptr %a12, i64 %cursor17
  store i32 %v15, ptr %v19, align 4
  br label %join.4
join.4:
  %phi20 = phi i64 [ %v18, %then.3 ], [ %cursor17, %loop.2 ]
  %v21 = zext i32 %hash6 to i64
  %v22 = zext i32 %v5 to i64
  %v23 = add i64 %v21, %v22
  %v24 = lshr i64 %v23, 1
  %v25 = trunc i64 %v24 to i32
  %v26 = add i64 %j13, 1
  %v27 = getelementptr inbounds i32, ptr %a7, i64 %v26
  store i32 %v25, ptr %v27, align 4
  %v28 = getelementptr inbounds i8, ptr %i3, i64 4
  %v29 = getelementptr inbounds i8, ptr %j8, i64 4
  %v30 = add i64 %j13, 1
  %v31 = icmp eq ptr %v28, %v2
  br i1 %v31, label %exit.1, label %loop.2
exit.1:
  %phi33 = phi i64 [ %phi20, %join.4 ], [ 0, %entry ]
  ret i64 %phi33
}
