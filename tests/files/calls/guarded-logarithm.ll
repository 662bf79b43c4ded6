; A granted library has the function, and idle lanes get a number whose logarithm is quick.
; flags: --vf 16 --uf 1 --tail epilogue --veclib libmvec-2.35
; expect: VF 16, UF 1
; says: call @_ZGVdN8v_log10f
; says: ir<5.000000e-01>
; flags: --vf 2 --uf 2 --tail fold --veclib sleef --strategy vector-call
; expect: VF 2, UF 2, folded
; says: call @Sleef_log10f4_u10sse2

target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %out, ptr noalias %in, float %k, i64 %n) "target-cpu"="x86-64-v3" {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %x.at
  %positive = fcmp ogt float %x, 0.0
  br i1 %positive, label %call, label %latch

call:
  %z = call float @llvm.log10.f32(float %x)
  br label %latch

latch:
  %y = phi float [ %z, %call ], [ %k, %loop ]
  %y.at = getelementptr inbounds float, ptr %out, i64 %i
  store float %y, ptr %y.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

declare float @llvm.log10.f32(float)
