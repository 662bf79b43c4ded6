; The stride `%n` also ends the loop, so it is a row's length. Vector code that assumed it to be one would never run.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1

define i32 @f(ptr %a, i64 %skip, i64 %n) {
entry:
  %first = and i64 %skip, 1
  br label %loop

loop:
  %k = phi i64 [ %first, %entry ], [ %k.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %row = mul nsw i64 %k, %n
  %at = getelementptr inbounds i32, ptr %a, i64 %row
  %x = load i32, ptr %at, align 4
  %more = add i32 %sum, %x
  %k.next = add nsw i64 %k, 1
  %done = icmp eq i64 %k.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %more
}
