; The store waits for the test, and the call is left to the original loop.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1
; says: rewritten by `leave-rare-paths`

define void @f(ptr noalias %a, ptr noalias %out, i32 %k, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %at
  %y = mul i32 %x, %k
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %to
  %is.odd = icmp eq i32 %x, 7
  br i1 %is.odd, label %report, label %latch

report:
  call void @report(i64 %i)
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i.next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @report(i64)
