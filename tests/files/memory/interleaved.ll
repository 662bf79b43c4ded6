; Two loads of stride two share one wide load.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; snapshot: yes
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %even = shl nuw nsw i64 %i, 1
  %odd = or disjoint i64 %even, 1
  %x.at = getelementptr inbounds i32, ptr %in, i64 %even
  %x = load i32, ptr %x.at
  %y.at = getelementptr inbounds i32, ptr %in, i64 %odd
  %y = load i32, ptr %y.at
  %z = sub i32 %x, %y
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %z, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
