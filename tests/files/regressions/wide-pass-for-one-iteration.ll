; A folded loop of 48 lanes runs for one iteration, many times over, which is slow but not endless.
; flags: --vf 16 --uf 3 --tail fold --replicate-predicated --target x86-64-v2
; expect: VF 16, UF 3, folded

define void @f(i64 %n, i64 %x2, ptr noalias %a9, ptr noalias %a12, ptr noalias %a19) {
entry:
  %v3 = and i64 %x2, 7
  %v4 = add i64 %v3, 1
  %v23 = icmp sgt i64 %n, 0
  br i1 %v23, label %loop.2, label %exit.1
loop.2:
  %i1 = phi i64 [ 0, %entry ], [ %v21, %after.4 ]
  br label %inner.3
inner.3:
  %dot6 = phi i8 [ 0, %loop.2 ], [ %v16, %inner.3 ]
  %k5 = phi i64 [ 0, %loop.2 ], [ %v17, %inner.3 ]
  %v7 = mul nsw i64 %i1, %v4
  %v8 = add nsw i64 %v7, %k5
  %v10 = getelementptr inbounds i8, ptr %a9, i64 %v8
  %v11 = load i8, ptr %v10, align 1
  %v13 = getelementptr inbounds i8, ptr %a12, i64 %k5
  %v14 = load i8, ptr %v13, align 1
  %v15 = mul i8 %v11, %v14
  %v16 = add i8 %dot6, %v15
  %v17 = add nuw nsw i64 %k5, 1
  %v18 = icmp eq i64 %v17, %v4
  br i1 %v18, label %after.4, label %inner.3
after.4:
  %v20 = getelementptr inbounds i8, ptr %a19, i64 %i1
  store i8 %v16, ptr %v20, align 1
  %v21 = add nuw nsw i64 %i1, 1
  %v22 = icmp eq i64 %v21, %n
  br i1 %v22, label %exit.1, label %loop.2
exit.1:
  ret void
}
