; A cycle with no parallel form runs lane by lane, if widening the rest pays.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 0.25
; expect: VF 4, UF 1
; flags: --vf 2 --uf 3 --tail fold
; cost: 0.25
; expect: VF 2, UF 3, folded
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: serial-cycle
; says: serial-cycle: %acc %square %next

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi i32 [ 1, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %y = mul i32 %x, 5
  %square = mul i32 %acc, %acc
  %next = add i32 %square, %y
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %next, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
