; An inner argmin takes long to pick its winner among the lanes, so the outer loop gets them, even on SSE2.
; flags: --target x86-64
; says: in lockstep

define void @f(ptr noalias %label, ptr noalias %x, ptr noalias %y, ptr noalias %cx, ptr noalias %cy, i64 %count, i64 %n) {
entry:
  %has.centres = icmp sgt i64 %count, 0
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %after ]
  br i1 %has.centres, label %before, label %after

before:
  %x.at = getelementptr inbounds float, ptr %x, i64 %i
  %px = load float, ptr %x.at
  %y.at = getelementptr inbounds float, ptr %y, i64 %i
  %py = load float, ptr %y.at
  br label %inner

inner:
  %c = phi i64 [ 0, %before ], [ %c.next, %inner ]
  %best = phi float [ 0x7FF0000000000000, %before ], [ %best.next, %inner ]
  %winner = phi i32 [ 0, %before ], [ %winner.next, %inner ]
  %cx.at = getelementptr inbounds float, ptr %cx, i64 %c
  %qx = load float, ptr %cx.at
  %cy.at = getelementptr inbounds float, ptr %cy, i64 %c
  %qy = load float, ptr %cy.at
  %dx = fsub float %px, %qx
  %dy = fsub float %py, %qy
  %xx = fmul float %dx, %dx
  %yy = fmul float %dy, %dy
  %distance = fadd float %xx, %yy
  %is.nearer = fcmp olt float %distance, %best
  %number = trunc i64 %c to i32
  %best.next = select i1 %is.nearer, float %distance, float %best
  %winner.next = select i1 %is.nearer, i32 %number, i32 %winner
  %c.next = add nuw nsw i64 %c, 1
  %c.done = icmp eq i64 %c.next, %count
  br i1 %c.done, label %after, label %inner

after:
  %found = phi i32 [ 0, %outer ], [ %winner.next, %inner ]
  %label.at = getelementptr inbounds i32, ptr %label, i64 %i
  store i32 %found, ptr %label.at
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, %n
  br i1 %i.done, label %exit, label %outer

exit:
  ret void
}
