; Floats that are only moved between phis must not be multiplied by zeros and ones.

define void @f(i64 %n, ptr noalias %a2, ptr noalias %a8) {
entry:
  %v12 = icmp sgt i64 %n, 0
  br i1 %v12, label %loop.2, label %exit.1
loop.2:
  %i1 = phi i64 [ 0, %entry ], [ %v10, %loop.2 ]
  %rec6 = phi float [ 1.0, %entry ], [ %rec7, %loop.2 ]
  %rec7 = phi float [ 1.0, %entry ], [ %rec6, %loop.2 ]
  %v3 = getelementptr inbounds float, ptr %a2, i64 %i1
  %v4 = load float, ptr %v3, align 4
  %v5 = call float @llvm.sin.f32(float %v4) #489948688
  %v9 = getelementptr inbounds float, ptr %a8, i64 %i1
  store float %v5, ptr %v9, align 4
  %v10 = add nuw nsw i64 %i1, 1
  %v11 = icmp eq i64 %v10, %n
  br i1 %v11, label %exit.1, label %loop.2
exit.1:
  ret void
}
declare float @llvm.sin.f32(float) nounwind readnone willreturn
declare <2 x float> @N2.llvm.sin.f32(<2 x float>) nounwind readnone willreturn
attributes #489948688 = { "vector-function-abi-variant"="_ZGV_LLVM_N2v_llvm.sin.f32(N2.llvm.sin.f32)" }
