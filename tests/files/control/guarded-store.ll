; A guarded store is masked where the target can, and replicated where it cannot.
; flags: --vf 4 --uf 1 --tail epilogue --target x86-64-v4
; expect: VF 4, UF 1
; snapshot: yes
; flags: --vf 4 --uf 1 --tail epilogue --target neon
; expect: VF 4, UF 1
; says: pred.store
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %keep = icmp sgt i32 %x, 0
  br i1 %keep, label %write, label %latch

write:
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %x, ptr %out.to
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
