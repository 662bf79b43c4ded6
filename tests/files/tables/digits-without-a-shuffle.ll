; SSE2 cannot shuffle bytes. Lane by lane, the digits would all be loaded before any is stored, and would spill.
; flags: --target x86-64
; expect: not-profitable

@hex = constant [16 x i8] c"0123456789abcdef"

define void @f(ptr noalias %text, ptr noalias %bytes, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i8, ptr %bytes, i64 %i
  %x = load i8, ptr %from
  %high = lshr i8 %x, 4
  %high.wide = zext nneg i8 %high to i64
  %high.at = getelementptr inbounds i8, ptr @hex, i64 %high.wide
  %first = load i8, ptr %high.at
  %twice = shl nuw nsw i64 %i, 1
  %to = getelementptr inbounds i8, ptr %text, i64 %twice
  store i8 %first, ptr %to
  %low = and i8 %x, 15
  %low.wide = zext nneg i8 %low to i64
  %low.at = getelementptr inbounds i8, ptr @hex, i64 %low.wide
  %second = load i8, ptr %low.at
  %beside = getelementptr inbounds i8, ptr %to, i64 1
  store i8 %second, ptr %beside
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
