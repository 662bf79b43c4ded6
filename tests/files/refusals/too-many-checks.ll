; Eleven arrays that may overlap are 55 pairs to check.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: too-many-checks

define void @f(ptr %a, ptr %b, ptr %c, ptr %d, ptr %e, ptr %f, ptr %g, ptr %h, ptr %j, ptr %k, ptr %l, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %a.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 0, ptr %a.to
  %b.to = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 1, ptr %b.to
  %c.to = getelementptr inbounds i32, ptr %c, i64 %i
  store i32 2, ptr %c.to
  %d.to = getelementptr inbounds i32, ptr %d, i64 %i
  store i32 3, ptr %d.to
  %e.to = getelementptr inbounds i32, ptr %e, i64 %i
  store i32 4, ptr %e.to
  %f.to = getelementptr inbounds i32, ptr %f, i64 %i
  store i32 5, ptr %f.to
  %g.to = getelementptr inbounds i32, ptr %g, i64 %i
  store i32 6, ptr %g.to
  %h.to = getelementptr inbounds i32, ptr %h, i64 %i
  store i32 7, ptr %h.to
  %j.to = getelementptr inbounds i32, ptr %j, i64 %i
  store i32 8, ptr %j.to
  %k.to = getelementptr inbounds i32, ptr %k, i64 %i
  store i32 9, ptr %k.to
  %l.to = getelementptr inbounds i32, ptr %l, i64 %i
  store i32 10, ptr %l.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
