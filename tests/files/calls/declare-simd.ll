; `#pragma omp declare simd uniform(k)`, under a guard. The variant needs a mask, and may be absent from the program.
; flags: --vf 8 --uf 1 --tail epilogue
; expect: VF 8, UF 1
; says: call @_ZGVdM4vu_shape
; says: ir<@_ZGVdM4vu_shape>

target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %out, ptr noalias %in, double %k, i64 %n) "target-cpu"="x86-64-v3" {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds double, ptr %in, i64 %i
  %x = load double, ptr %x.at
  %positive = fcmp ogt double %x, 0.0
  br i1 %positive, label %call, label %latch

call:
  %z = call double @shape(double %x, double %k)
  br label %latch

latch:
  %y = phi double [ %z, %call ], [ %k, %loop ]
  %y.at = getelementptr inbounds double, ptr %out, i64 %i
  store double %y, ptr %y.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

declare double @shape(double, double) #0
attributes #0 = { nounwind readnone willreturn "_ZGVbM2vu_shape" "_ZGVdM4vu_shape" "_ZGVdN4vu_shape" "_ZGVeM8vu_shape" }
