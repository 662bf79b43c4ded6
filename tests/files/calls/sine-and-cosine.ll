; The pair of `llvm.sincos` is split, and each half calls the library.
; flags: --vf 4 --uf 1 --tail epilogue --veclib libmvec-2.22
; expect: VF 4, UF 1
; says: call @_ZGVdN4v_sin
; says: call @_ZGVdN4v_cos

target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %out, ptr noalias %in, double %k, i64 %n) "target-cpu"="x86-64-v3" {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds double, ptr %in, i64 %i
  %x = load double, ptr %x.at
  %pair = call { double, double } @llvm.sincos.f64(double %x)
  %sine = extractvalue { double, double } %pair, 0
  %cosine = extractvalue { double, double } %pair, 1
  %y = fsub double %sine, %cosine
  br label %latch

latch:
  %y.at = getelementptr inbounds double, ptr %out, i64 %i
  store double %y, ptr %y.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

declare { double, double } @llvm.sincos.f64(double) nounwind readnone willreturn speculatable
