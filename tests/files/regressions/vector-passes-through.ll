; A vector that only passes through the loop's exit phi was taken for lanes, and the last one left in its place.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; flags: --vf 2 --uf 2 --tail fold
; expect: VF 2, UF 2, folded

define <2 x i32> @f(ptr %out, <2 x i32> %pair, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 7, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %same = phi <2 x i32> [ %pair, %loop ]
  %constant = phi <2 x i32> [ <i32 1, i32 2>, %loop ]
  %sum = add <2 x i32> %same, %constant
  ret <2 x i32> %sum
}
