; One arm reads what the other stored an iteration earlier. The first store moves down past that load, which is
; patched from registers, and both become one store for each lane.
; flags: --vf 8 --uf 1 --tail epilogue --target znver3
; expect: VF 8, UF 1
; snapshot: yes
; flags: --vf 32 --uf 2 --tail epilogue
; expect: VF 32, UF 2
; flags: --vf 4 --uf 2 --tail fold --target x86-64-v4
; expect: VF 4, UF 2, folded
; flags: --vf 2 --uf 1 --tail epilogue --replicate-predicated
; expect: VF 2, UF 1

define void @f(ptr noalias %out, ptr noalias %relay, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %i.next = add nuw nsw i64 %i, 1
  %in.at = getelementptr inbounds i32, ptr %in, i64 %i
  %out.at = getelementptr inbounds i32, ptr %out, i64 %i
  %x = load i32, ptr %in.at
  %takes = icmp sgt i32 %x, 0
  br i1 %takes, label %take, label %give

take:
  %relay.at = getelementptr inbounds i32, ptr %relay, i64 %i
  %taken = load i32, ptr %relay.at
  store i32 %taken, ptr %out.at
  br label %latch

give:
  %given = load i32, ptr %out.at
  %relay.next = getelementptr inbounds i32, ptr %relay, i64 %i.next
  store i32 %given, ptr %relay.next
  br label %latch

latch:
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
