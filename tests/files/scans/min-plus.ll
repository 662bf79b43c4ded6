; A distance sweep. Several steps may add up to more than fits, though no scalar sum does.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1
; says: clamped sum
; flags: --vf 32 --uf 1 --tail fold --target x86-64-v3
; expect: VF 32, UF 1, folded

define void @f(ptr noalias %a, ptr noalias %out, i32 %k, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %best = phi i32 [ 100, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %at
  %further = add nsw i32 %best, %k
  %next = call i32 @llvm.smin.i32(i32 %further, i32 %x)
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %next, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i.next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare i32 @llvm.smin.i32(i32, i32)
