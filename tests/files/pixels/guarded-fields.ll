; The alpha decides whether the colours are loaded and stored. It is never written itself.
; flags: --target znver4 --vf 16 --uf 1
; expect: VF 16, UF 1
; says: cross no page
; says: masked-interleave
; flags: --vf 16 --uf 1 --strategy store-rows
; expect: VF 16, UF 1
; flags: --vf 16 --uf 1 --no-read-ahead --strategy load-rows
; expect: VF 16, UF 1
; says: load-rows: INTERLEAVE-LOAD %red
; flags: --vf 16 --uf 1 --no-read-ahead --target znver4
; expect: VF 16, UF 1
; says: masked-interleave: INTERLEAVE-LOAD %red

define void @f(ptr %px, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %first = mul nsw i64 %i, 4
  %r = getelementptr inbounds i8, ptr %px, i64 %first
  %g = getelementptr inbounds i8, ptr %r, i64 1
  %b = getelementptr inbounds i8, ptr %r, i64 2
  %a = getelementptr inbounds i8, ptr %r, i64 3
  %alpha = load i8, ptr %a
  %shows = icmp sgt i8 %alpha, 0
  br i1 %shows, label %visible, label %latch

visible:
  %red = load i8, ptr %r
  %green = load i8, ptr %g
  %blue = load i8, ptr %b
  %x = udiv i8 %red, 3
  %y = sub i8 %green, %alpha
  %z = xor i8 %blue, %alpha
  store i8 %x, ptr %r
  store i8 %y, ptr %g
  store i8 %z, ptr %b
  br label %latch

latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
