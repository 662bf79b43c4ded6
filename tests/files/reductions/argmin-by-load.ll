; `if (a[i] < a[k]) k = i`: the load of the best so far becomes a phi, which leaves an ordinary argmin.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; flags: --vf 32 --uf 2 --target x86-64
; expect: VF 32, UF 2
; says: stamp-vectors: EXTREMUM

define i32 @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 1, %entry ], [ %i.next, %loop ]
  %k = phi i32 [ 0, %entry ], [ %k.next, %loop ]
  %here = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %here
  %wide = zext nneg i32 %k to i64
  %there = getelementptr inbounds i32, ptr %a, i64 %wide
  %best = load i32, ptr %there
  %wins = icmp slt i32 %x, %best
  %at = trunc nuw nsw i64 %i to i32
  %k.next = select i1 %wins, i32 %at, i32 %k
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i.next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret i32 %k.next
}
