; A call that is the same in all lanes stays one scalar call.
; flags: --vf 4 --uf 1 --tail epilogue --veclib libmvec --strategy lockstep,vector-call
; expect: interchanged (VF 4, UF 1)
; says: call @_ZGVbN4v_sinf
; says: CLONE ir<%grown> = call llvm.exp

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) mustprogress {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %x.at
  br label %inner

inner:
  %t = phi float [ 0.0, %outer ], [ %t.next, %inner ]
  %y = phi float [ %x, %outer ], [ %y.next, %inner ]
  %y.next = call float @llvm.sin.f32(float %y)
  %t.next = fadd float %t, 1.0
  %grown = call float @llvm.exp.f32(float %t.next)
  %again = fcmp olt float %grown, 16.0
  br i1 %again, label %inner, label %latch

latch:
  %y.at = getelementptr inbounds float, ptr %out, i64 %i
  store float %y.next, ptr %y.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %outer

exit:
  ret void
}

declare float @llvm.sin.f32(float)
declare float @llvm.exp.f32(float)
