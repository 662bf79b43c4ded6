; A wide sum of bytes is folded into fewer lanes as it goes.
; flags: --vf 32 --uf 1 --tail epilogue
; expect: VF 32, UF 1
; flags: --vf 16 --uf 2 --tail epilogue --target neon
; expect: VF 16, UF 2
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define i32 @f(ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi i32 [ %start, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %in, i64 %i
  %x = load i8, ptr %x.at
  %wide = zext i8 %x to i32
  %next = add i32 %acc, %wide
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %next
}
