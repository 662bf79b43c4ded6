; Only the last payload is used, so the loop loads none, and remembers the iteration that has it.
; flags: --vf 8 --uf 2 --target x86-64
; expect: VF 8, UF 2
; says: find-last-iteration: FIND-LAST
; flags: --vf 4 --uf 3 --tail fold --strategy find-last-iteration
; expect: VF 4, UF 3, folded

define i32 @f(ptr %scores, ptr %payloads, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %kept = phi i32 [ -1, %entry ], [ %kept.next, %latch ]
  %score.at = getelementptr inbounds i32, ptr %scores, i64 %i
  %score = load i32, ptr %score.at
  %passes = icmp sgt i32 %score, 5
  br i1 %passes, label %take, label %latch

take:
  %payload.at = getelementptr inbounds i32, ptr %payloads, i64 %i
  %payload = load i32, ptr %payload.at
  br label %latch

latch:
  %kept.next = phi i32 [ %payload, %take ], [ %kept, %loop ]
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %kept.next
}
