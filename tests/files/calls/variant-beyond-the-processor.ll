; Clang offers AVX2's variant to a function that has only SSE2, and would pass it the lanes in the wrong registers.
; flags: --vf 8 --uf 1 --tail epilogue
; expect: VF 8, UF 1
; says: call @_ZGVbN4v_expf

target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %out, ptr noalias %in, float %k, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %x.at
  %y = call float @llvm.exp.f32(float %x) #0
  br label %latch

latch:
  %y.at = getelementptr inbounds float, ptr %out, i64 %i
  store float %y, ptr %y.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

declare float @llvm.exp.f32(float)
declare <4 x float> @_ZGVbN4v_expf(<4 x float>)
declare <8 x float> @_ZGVdN8v_expf(<8 x float>)
attributes #0 = { "vector-function-abi-variant"="_ZGV_LLVM_N4v_llvm.exp.f32(_ZGVbN4v_expf),_ZGV_LLVM_N8v_llvm.exp.f32(_ZGVdN8v_expf)" }
