; pass: rematerialize

; The second block recomputes %biased from the induction and an argument, so that no longer ties it to the first.
; It cannot recompute %old, which the store has overwritten.
; CHECK-LABEL: @two_statements(
; CHECK: {{^}}second:
; CHECK-NOT: load
; CHECK: mul i64 %i, 3
; CHECK-NOT: load
; CHECK: add i64 {{%.*}}, %bias
; CHECK-NOT: load
; CHECK: xor i64 {{%.*}}, %old
define void @two_statements(ptr noalias %a, ptr noalias %b, i64 %bias, i64 %n) {
entry:
  br label %first

first:
  %i = phi i64 [ 0, %entry ], [ %i.next, %second ]
  %tripled = mul i64 %i, 3
  %biased = add i64 %tripled, %bias
  %a.at = getelementptr inbounds i64, ptr %a, i64 %i
  %old = load i64, ptr %a.at, align 8
  store i64 %biased, ptr %a.at, align 8
  br label %second

second:
  %mixed = xor i64 %biased, %old
  %b.at = getelementptr inbounds i64, ptr %b, i64 %i
  store i64 %mixed, ptr %b.at, align 8
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %first

exit:
  ret void
}
