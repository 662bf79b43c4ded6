; The user is a store, and another store stands between it and the previous value.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: sinks store
; snapshot: yes
; flags: --vf 4 --uf 2 --tail fold
; expect: VF 4, UF 2, folded

define i32 @kernel(ptr noalias %out, ptr noalias %copy, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %new, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %old, ptr %to, align 4
  %copy.at = getelementptr inbounds i32, ptr %copy, i64 %i
  store i32 %x, ptr %copy.at, align 4
  %new = lshr i32 %x, 3
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %new
}
