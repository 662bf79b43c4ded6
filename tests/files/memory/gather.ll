; The index comes from data.
; flags: --vf 4 --uf 1 --tail epilogue --target x86-64-v4
; expect: VF 4, UF 1
; flags: --vf 4 --uf 1 --tail epilogue --target neon
; expect: VF 4, UF 1
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, ptr noalias %table, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %x.at
  %slot = zext i8 %x to i64
  %y.at = getelementptr inbounds i32, ptr %table, i64 %slot
  %y = load i32, ptr %y.at
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
