; The outer sum never takes the inner one's last term, which is poison here.
; flags: --vf 2 --uf 1 --tail epilogue --strategy weigh-lanes
; expect: VF 2, UF 1

define i32 @f(i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %inner = phi i32 [ 1, %entry ], [ %inner.next, %loop ]
  %outer = phi i32 [ 1, %entry ], [ %outer.next, %loop ]
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  %term = select i1 %done, i32 poison, i32 3
  %inner.next = add i32 %inner, %term
  %outer.next = add i32 %outer, %inner
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %outer.next
}
