; A signed saturating sum is a sum that is clamped on both sides.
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
  %level = phi i32 [ %k, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %at
  %next = call i32 @llvm.sadd.sat.i32(i32 %level, i32 %x)
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %next, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i.next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare i32 @llvm.sadd.sat.i32(i32, i32)
