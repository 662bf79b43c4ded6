; The last part of a folded loop has no active lane, and its load must not be taken for the last value.
; flags: --vf 4 --uf 3 --tail fold --target x86-64-v2 --strategy uniform-if-any
; says: uniform-if-any

define void @f(i64 %n, ptr %a2, ptr %a10, i32 %x14, ptr %a16, ptr %a20, ptr %a26) {
entry:
  %v30 = icmp sgt i64 %n, 0
  br i1 %v30, label %loop.2, label %exit.1
loop.2:
  %i1 = phi i64 [ 0, %entry ], [ %v28, %after.4 ]
  %v3 = getelementptr inbounds i32, ptr %a2, i64 %i1
  %v4 = load i32, ptr %v3, align 4
  %v5 = add i32 %v4, 1
  br label %inner.3
inner.3:
  %k6 = phi i64 [ 0, %loop.2 ], [ %v22, %join.6 ]
  %sum7 = phi i32 [ %v5, %loop.2 ], [ %v13, %join.6 ]
  %j8 = phi ptr [ %a2, %loop.2 ], [ %v23, %join.6 ]
  %v9 = load i32, ptr %j8, align 4
  %v11 = load i32, ptr %a10, align 4
  %v12 = mul i32 %v9, %v11
  %v13 = add i32 %sum7, %v12
  %v15 = icmp sgt i32 %v5, %x14
  br i1 %v15, label %then.5, label %join.6
then.5:
  %v17 = getelementptr inbounds i32, ptr %a16, i64 %i1
  %v18 = load i32, ptr %v17, align 4
  br label %join.6
join.6:
  %phi19 = phi i32 [ %v18, %then.5 ], [ 0, %inner.3 ]
  %v21 = getelementptr inbounds i32, ptr %a20, i64 %i1
  store i32 %phi19, ptr %v21, align 4
  %v22 = add nuw nsw i64 %k6, 1
  %v23 = getelementptr inbounds i8, ptr %j8, i64 4
  %v24 = icmp eq i64 %v22, 2
  br i1 %v24, label %after.4, label %inner.3
after.4:
  %phi25 = phi i32 [ %v13, %join.6 ]
  %v27 = getelementptr inbounds i32, ptr %a26, i64 %i1
  store i32 %phi25, ptr %v27, align 4
  %v28 = add nuw nsw i64 %i1, 1
  %v29 = icmp eq i64 %v28, %n
  br i1 %v29, label %exit.1, label %loop.2
exit.1:
  ret void
}
