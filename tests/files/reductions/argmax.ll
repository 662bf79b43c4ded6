; The index of the first maximum.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; snapshot: yes
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define i64 @f(ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %best = phi i32 [ 0, %entry ], [ %best.next, %loop ]
  %where = phi i64 [ -1, %entry ], [ %where.next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %more = icmp sgt i32 %x, %best
  %best.next = select i1 %more, i32 %x, i32 %best
  %where.next = select i1 %more, i64 %i, i64 %where
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %where.next
}
