; Whichever way a chain of tests goes, the same elements are loaded and stored, so nothing needs a mask.
; flags: --vf 8 --uf 1 --tail epilogue
; expect: VF 8, UF 1
; says: wide: LOAD %b =
; says: wide: STORE
; snapshot: yes

define void @f(ptr noalias %out, ptr noalias %in) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a.at = getelementptr inbounds i16, ptr %in, i64 %i
  %b.at = getelementptr inbounds i16, ptr %a.at, i64 8
  %top = getelementptr inbounds i16, ptr %out, i64 %i
  %bottom = getelementptr inbounds i16, ptr %top, i64 8
  %a = load i16, ptr %a.at
  %a.zero = icmp eq i16 %a, 0
  br i1 %a.zero, label %second, label %general

second:
  %b = load i16, ptr %b.at
  %b.zero = icmp eq i16 %b, 0
  br i1 %b.zero, label %flat, label %general

flat:
  store i16 1, ptr %bottom
  store i16 1, ptr %top
  br label %latch

general:
  %again = load i16, ptr %b.at
  %sum = add i16 %a, %again
  %difference = sub i16 %a, %again
  store i16 %sum, ptr %top
  store i16 %difference, ptr %bottom
  br label %latch

latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 8
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
