; Only the last store to an invariant address need happen, unless the loop may leave on data before it ends.
; flags: --vf 4 --uf 2
; expect: VF 4, UF 2; VF 4, UF 2
; says: store-once: FINAL-STORE %x, uniform %last
; says: uniform: STORE %x, uniform %last
define void @counted(ptr noalias %last, ptr noalias %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  store i32 %x, ptr %last, align 4
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define void @searching(ptr noalias %last, ptr noalias %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %found = icmp eq i32 %x, 77
  br i1 %found, label %exit, label %latch
latch:
  store i32 %x, ptr %last, align 4
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
