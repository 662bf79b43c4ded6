; Each loop falls into the next and hands it a value. The plans of the first two are lowered together, though the
; first leaves no scalar loop behind, and the third needs an edit that those plans know nothing of.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1; VF 4, UF 1; VF 4, UF 1

define i32 @f(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %add

add:
  %i = phi i64 [ 0, %entry ], [ %i.next, %add ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %add ]
  %a.i = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %a.i
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, 8
  br i1 %i.done, label %mix, label %add

mix:
  %j = phi i64 [ 0, %add ], [ %j.next, %mix ]
  %b.j = getelementptr inbounds i32, ptr %b, i64 %j
  %y = load i32, ptr %b.j
  %mixed = xor i32 %y, %sum.next
  store i32 %mixed, ptr %b.j
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, %n
  br i1 %j.done, label %scan, label %mix

scan:
  %k = phi i64 [ 0, %mix ], [ %k.next, %scan ]
  %a.k = getelementptr inbounds i32, ptr %a, i64 %k
  %before = load i32, ptr %a.k
  %after = add i32 %before, %mixed
  %k.next = add nuw nsw i64 %k, 1
  %a.next = getelementptr inbounds i32, ptr %a, i64 %k.next
  store i32 %after, ptr %a.next
  %k.done = icmp eq i64 %k.next, %n
  br i1 %k.done, label %exit, label %scan

exit:
  ret i32 %sum.next
}
