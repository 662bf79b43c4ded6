; The arrays may overlap, so the sum is loaded and stored at every tap. After one check it is a phi of both inner loops.
; flags: --vf 4 --strategy lockstep
; expect: interchanged (VF 4, UF 1; VF 4, UF 1, folded)
; says: never overlap
; says: %u.next; %old = phi

define void @f(ptr %out, ptr %in, i64 %n) {
entry:
  br label %pixel

pixel:
  %i = phi i64 [ 0, %entry ], [ %i.next, %pixel.latch ]
  %out.at = getelementptr inbounds float, ptr %out, i64 %i
  br label %down

down:
  %v = phi i64 [ 0, %pixel ], [ %v.next, %down.latch ]
  br label %across

across:
  %u = phi i64 [ 0, %down ], [ %u.next, %across ]
  %column = add nuw nsw i64 %i, %u
  %in.at = getelementptr inbounds [5 x float], ptr %in, i64 %v, i64 %column
  %x = load float, ptr %in.at
  %old = load float, ptr %out.at
  %new = fadd float %old, %x
  store float %new, ptr %out.at
  %u.next = add nuw nsw i64 %u, 1
  %u.done = icmp eq i64 %u.next, 3
  br i1 %u.done, label %down.latch, label %across

down.latch:
  %v.next = add nuw nsw i64 %v, 1
  %v.done = icmp eq i64 %v.next, 2
  br i1 %v.done, label %pixel.latch, label %down

pixel.latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %pixel

exit:
  ret void
}
