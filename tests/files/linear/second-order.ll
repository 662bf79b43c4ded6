; `y = x + k * y1 - y2`, in wrapping integers.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1
; says: linear recurrence of higher order
; flags: --vf 32 --uf 1 --tail fold --target x86-64-v3
; expect: VF 32, UF 1, folded

define void @f(ptr noalias %a, ptr noalias %out, i32 %k, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %y1 = phi i32 [ 1, %entry ], [ %y, %loop ]
  %y2 = phi i32 [ 2, %entry ], [ %y1, %loop ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %at
  %scaled = mul i32 %y1, %k
  %sum = add i32 %scaled, %x
  %y = sub i32 %sum, %y2
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i.next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
