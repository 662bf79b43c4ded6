; The record is invariant until a lane beats it.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1
; says: rewritten by `leave-rare-paths`

define i32 @f(ptr %a, i32 %k, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %record = phi i32 [ %k, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %at
  %bar = or i32 %record, 255
  %wins = icmp ugt i32 %x, %bar
  %next = select i1 %wins, i32 %x, i32 %record
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i.next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret i32 %next
}
