; Rolled loads stay before a later store to a `restrict` array, which a caller may have made the same.
; flags: --vf 4 --uf 3 --tail fold --target x86-64-v3

define float @f(i64 %n, ptr noalias %a2, float %x5, ptr noalias %a38, ptr noalias %a48) {
entry:
  %v43 = icmp sgt i64 %n, 0
  br i1 %v43, label %loop.2, label %exit.1
loop.2:
  %i1 = phi i64 [ 0, %entry ], [ %v40, %loop.2 ]
  %acc17 = phi float [ 0.0, %entry ], [ %v24, %loop.2 ]
  %acc18 = phi float [ 1.0, %entry ], [ %v28, %loop.2 ]
  %acc19 = phi float [ 2.0, %entry ], [ %v32, %loop.2 ]
  %acc20 = phi float [ 0.0, %entry ], [ %v36, %loop.2 ]
  %j37 = phi i32 [ 1, %entry ], [ %v41, %loop.2 ]
  %v3 = mul nsw i64 32, %i1
  %v4 = getelementptr inbounds float, ptr %a2, i64 %v3
  %v6 = getelementptr inbounds float, ptr %v4, i64 0
  %v7 = load float, ptr %v6, align 4
  %v8 = getelementptr inbounds float, ptr %v4, i64 0
  %v9 = getelementptr inbounds i8, ptr %v8, i64 4
  %v10 = load float, ptr %v9, align 4
  %v11 = getelementptr inbounds float, ptr %v4, i64 0
  %v12 = getelementptr inbounds i8, ptr %v11, i64 8
  %v13 = load float, ptr %v12, align 4
  %v14 = getelementptr inbounds float, ptr %v4, i64 0
  %v15 = getelementptr inbounds i8, ptr %v14, i64 12
  %v16 = load float, ptr %v15, align 4
  %v21 = fadd float %v7, %x5
  %v22 = fmul float %v21, 1.0
  %v23 = fadd float %acc17, %v22
  %v24 = fmul float %v23, 1.0
  %v25 = fadd float %v10, %x5
  %v26 = fmul float %v25, 1.0
  %v27 = fadd float %acc18, %v26
  %v28 = fmul float %v27, 1.0
  %v29 = fadd float %v13, %x5
  %v30 = fmul float %v29, 1.0
  %v31 = fadd float %acc19, %v30
  %v32 = fmul float %v31, 1.0
  %v33 = fadd float %v16, %x5
  %v34 = fmul float %v33, 1.0
  %v35 = fadd float %acc20, %v34
  %v36 = fmul float %v35, 1.0
  %v39 = getelementptr inbounds i32, ptr %a38, i64 %i1
  store i32 %j37, ptr %v39, align 4
  %v40 = add nuw nsw i64 %i1, 1
  %v41 = add i32 %j37, 1
  %v42 = icmp eq i64 %v40, %n
  br i1 %v42, label %exit.1, label %loop.2
exit.1:
  %phi44 = phi float [ %v24, %loop.2 ], [ 0.0, %entry ]
  %phi45 = phi float [ %v28, %loop.2 ], [ 0.0, %entry ]
  %phi46 = phi float [ %v32, %loop.2 ], [ 0.0, %entry ]
  %phi47 = phi float [ %v36, %loop.2 ], [ 0.0, %entry ]
  store float %phi45, ptr %a48, align 4
  %v49 = getelementptr inbounds i8, ptr %a48, i64 8
  store float %phi46, ptr %v49, align 4
  %v50 = getelementptr inbounds i8, ptr %a48, i64 16
  store float %phi47, ptr %v50, align 4
  ret float %phi44
}
