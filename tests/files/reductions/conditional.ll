; Only some iterations add.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: WIDEN-REDUCTION-PHI
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define i32 @f(ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %acc = phi i32 [ %start, %entry ], [ %next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %positive = icmp sgt i32 %x, 0
  br i1 %positive, label %add, label %latch

add:
  %more = add i32 %acc, %x
  br label %latch

latch:
  %next = phi i32 [ %more, %add ], [ %acc, %loop ]
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %next
}
