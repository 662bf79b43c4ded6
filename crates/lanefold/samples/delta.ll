; out[i] = in[i] - 3 * old, where old is the element before. The multiplication stands
; before the load that feeds the next iteration's old, so it has to sink.
target triple = "x86_64-unknown-linux-gnu"

define void @delta(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %x, %loop ]
  %scaled = mul i32 %old, 3
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %step = sub i32 %x, %scaled
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %step, ptr %to, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
