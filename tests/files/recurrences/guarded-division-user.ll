; A division that only some lanes may run uses the phi before the previous value exists: its replicate region must sink.
; flags: --vf 2 --uf 1 --tail epilogue --replicate-predicated
; expect: VF 2, UF 1
; says: pred.
; snapshot: yes
; flags: --vf 4 --uf 2 --tail fold
; expect: VF 4, UF 2, folded

define i32 @kernel(ptr noalias %out, ptr noalias %in, ptr noalias %by, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %old = phi i32 [ 100, %entry ], [ %x, %latch ]
  %by.at = getelementptr inbounds i32, ptr %by, i64 %i
  %divisor = load i32, ptr %by.at, align 4
  %usable = icmp ne i32 %divisor, 0
  br i1 %usable, label %divide, label %latch

divide:
  %quotient = sdiv i32 %old, %divisor
  br label %latch

latch:
  %ratio = phi i32 [ %quotient, %divide ], [ -1, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %sum = add i32 %ratio, %x
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %sum, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %old
}
