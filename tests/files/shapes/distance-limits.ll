; A dependence of distance 8 lowers a requested UF first, and VF only when UF 1 is not enough.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2
; flags: --vf 4 --uf 4 --tail epilogue
; expect: VF 4, UF 2
; says: UF is lowered from 4 to 2
; flags: --vf 16 --uf 2 --tail epilogue
; expect: VF 8, UF 1
; says: UF is lowered from 2 to 1
; says: VF is lowered from 16 to 8

define void @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y = mul i32 %x, %x
  %j = add nuw nsw i64 %i, 8
  %a.to = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 %y, ptr %a.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
