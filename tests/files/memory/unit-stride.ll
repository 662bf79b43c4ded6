; A stride that is known only at run time is checked to be one.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: check: 
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, i64 %stride, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %j = mul nsw i64 %i, %stride
  %x.at = getelementptr inbounds i32, ptr %in, i64 %j
  %x = load i32, ptr %x.at
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %x, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
