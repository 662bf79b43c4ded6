; A rounding average of bytes, computed in i32, needs fewer bits.
; flags: --vf 16 --uf 1 --tail epilogue
; expect: VF 16, UF 1
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %x.at
  %y.at = getelementptr inbounds i8, ptr %out, i64 %i
  %y = load i8, ptr %y.at
  %x.wide = zext i8 %x to i32
  %y.wide = zext i8 %y to i32
  %sum = add i32 %x.wide, %y.wide
  %up = add i32 %sum, 1
  %half = lshr i32 %up, 1
  %z = trunc i32 %half to i8
  store i8 %z, ptr %y.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
