; Lanes leave the inner loop at different times and by different exits, and each keeps its own values.
; flags: --vf 4 --strategy lockstep
; expect: interchanged (VF 4, UF 1)
; says: %k = uniform phi 0, %k.next
; snapshot: yes
; flags: --vf 8 --tail fold
; expect: interchanged (VF 8, UF 1, folded)

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %point

point:
  %i = phi i64 [ 0, %entry ], [ %i.next, %point.latch ]
  %in.at = getelementptr inbounds i32, ptr %in, i64 %i
  %seed = load i32, ptr %in.at
  br label %test

test:
  %k = phi i32 [ 0, %point ], [ %k.next, %step ]
  %x = phi i32 [ %seed, %point ], [ %x.next, %step ]
  %is.small = icmp ult i32 %x, 2
  br i1 %is.small, label %found, label %step

step:
  %x.next = udiv i32 %x, 3
  %k.next = add nuw nsw i32 %k, 1
  %is.spent = icmp eq i32 %k.next, 6
  br i1 %is.spent, label %spent, label %test

found:
  br label %point.latch

spent:
  %negated = sub i32 0, %x.next
  br label %point.latch

point.latch:
  %result = phi i32 [ %k, %found ], [ %negated, %spent ]
  %out.at = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %result, ptr %out.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %point

exit:
  ret void
}
