; The sunk store passes a load that it may alias, so the runtime check has to license the new order.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: sinks store
; says: check: 
; snapshot: yes
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define void @f(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %x, %loop ]
  %out.to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %old, ptr %out.to
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
