; An unsigned saturating sum is associative.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define i8 @f(ptr noalias %in, i8 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi i8 [ %start, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %x.at
  %next = call i8 @llvm.uadd.sat.i8(i8 %acc, i8 %x)
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i8 %next
}

declare i8 @llvm.uadd.sat.i8(i8, i8)
