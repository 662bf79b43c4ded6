; The running sum goes through memory, until the store is forwarded to the next load.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: scan
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %j = add nuw nsw i64 %i, 1
  %sum.at = getelementptr inbounds i32, ptr %a, i64 %i
  %sum = load i32, ptr %sum.at
  %x.at = getelementptr inbounds i32, ptr %a, i64 %j
  %x = load i32, ptr %x.at
  %next = add i32 %sum, %x
  store i32 %next, ptr %x.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
