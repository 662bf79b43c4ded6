; Three neighbours in rows of 20 elements. Two of them make a tile, and the third is loaded alone.
; flags: --vf 4 --uf 2 --tail epilogue --strategy load-rows
; expect: VF 4, UF 2
; says: load-rows: LOAD %x
; says: load-rows: LOAD %y

define void @f(ptr noalias %out, ptr noalias %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %y.at = getelementptr inbounds [20 x i32], ptr %a, i64 %i, i64 4
  %y = load i32, ptr %y.at
  %x.at = getelementptr inbounds [20 x i32], ptr %a, i64 %i, i64 3
  %x = load i32, ptr %x.at
  %z.at = getelementptr inbounds [20 x i32], ptr %a, i64 %i, i64 5
  %z = load i32, ptr %z.at
  %difference = sub i32 %x, %y
  %product = mul i32 %difference, %z
  %out.at = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %product, ptr %out.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
