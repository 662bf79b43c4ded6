; A key of four elements repeats.
; flags: --vf 8 --uf 1 --tail epilogue
; expect: VF 8, UF 1
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, ptr noalias %key, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %slot = and i64 %i, 3
  %k.at = getelementptr inbounds i32, ptr %key, i64 %slot
  %k = load i32, ptr %k.at
  %y = xor i32 %x, %k
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
