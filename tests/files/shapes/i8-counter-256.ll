; 256 iterations round up to 264 at VF 8 and UF 3, which an i8 cannot hold.
; flags: --vf 8 --uf 3 --tail fold
; expect: VF 8, UF 3, folded
; flags: --vf 8 --uf 3 --tail epilogue
; expect: VF 8, UF 3

define i32 @f(ptr noalias %a) {
entry:
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  %at = phi ptr [ %a, %entry ], [ %at.next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %x, %loop ]
  %x = load i32, ptr %at
  store i32 %old, ptr %at
  %at.next = getelementptr inbounds i32, ptr %at, i64 1
  %i.next = add i8 %i, 1
  %done = icmp eq i8 %i.next, 0
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %old
}
