; The previous value merges two arms of a branch, and its user stands before both.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: %old: first-order recurrence, sinks %y
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %join ]
  %old = phi i32 [ 0, %entry ], [ %new, %join ]
  %y = mul i32 %old, 5
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %small = icmp slt i32 %x, 3
  br i1 %small, label %double, label %join

double:
  %twice = shl i32 %x, 1
  br label %join

join:
  %new = phi i32 [ %twice, %double ], [ %x, %loop ]
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
