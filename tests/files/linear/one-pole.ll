; A float filter is parallel only if it may be reassociated.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: strict-float
; says: --reassociate
; flags: --vf 4 --uf 1 --tail epilogue --reassociate
; expect: VF 4, UF 1
; says: linear

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi float [ 0.0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %x.at
  %next = call float @llvm.fmuladd.f32(float %acc, float 0.5, float %x)
  %out.to = getelementptr inbounds float, ptr %out, i64 %i
  store float %next, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

declare float @llvm.fmuladd.f32(float, float, float)
