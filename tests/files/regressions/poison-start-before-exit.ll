; The best value and the inner sum start as poison. If the first iteration leaves, the index and the outer sum are
; still their own starts.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1

define i32 @f(ptr %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %body ]
  %best = phi i32 [ poison, %entry ], [ %best.next, %body ]
  %kept = phi i32 [ 7, %entry ], [ %kept.next, %body ]
  %inner = phi i32 [ poison, %entry ], [ %inner.next, %body ]
  %outer = phi i32 [ 5, %entry ], [ %outer.next, %body ]
  %at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %at
  %leaves = icmp slt i32 %x, -6
  br i1 %leaves, label %exit, label %body

body:
  %wins = icmp sgt i32 %x, %best
  %best.next = select i1 %wins, i32 %x, i32 %best
  %twice = shl i32 %x, 1
  %kept.next = select i1 %wins, i32 %twice, i32 %kept
  %inner.next = add i32 %inner, %x
  %outer.next = add i32 %outer, %inner.next
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  %result = add i32 %kept, %outer
  ret i32 %result
}
