; The previous value is a guarded division, which runs in a replicate region.
; flags: --vf 4 --uf 1 --tail epilogue --replicate-predicated
; expect: VF 4, UF 1
; says: %old: first-order recurrence, sinks %y
; says: pred.udiv
; flags: --vf 2 --uf 3 --tail fold --replicate-predicated
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %join ]
  %old = phi i32 [ 0, %entry ], [ %new, %join ]
  %y = add i32 %old, 1
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %join, label %divide

divide:
  %q = udiv i32 100, %x
  br label %join

join:
  %new = phi i32 [ %q, %divide ], [ 0, %loop ]
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
