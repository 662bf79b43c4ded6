; What was stored eleven iterations ago is still in registers, three vectors back.
; flags: --vf 4 --uf 2 --target x86-64
; expect: VF 4, UF 2
; says: splice-stored: LOAD %x

define void @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 3
  %y.to = getelementptr inbounds i8, ptr %x.at, i64 44
  store i32 %y, ptr %y.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
