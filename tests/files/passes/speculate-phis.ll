; pass: speculate-phis

; The chain folds to a constant on one edge and moves, whole, onto the other.
; CHECK-LABEL: @folds_on_one_edge(
; CHECK: {{^}}measured:
; CHECK: add i32 %reading, 4
; CHECK: mul i32
; CHECK: {{^}}join:
; CHECK: phi i32 {{.*}}[ 70, %{{.*}} ]
; CHECK-NOT: mul i32
; CHECK: ret i32
define i32 @folds_on_one_edge(i1 %missing, i32 %reading) {
entry:
  br i1 %missing, label %fallback, label %measured

fallback:
  br label %join

measured:
  br label %join

join:
  %value = phi i32 [ 6, %fallback ], [ %reading, %measured ]
  %offset = add i32 %value, 4
  %scaled = mul i32 %offset, 7
  ret i32 %scaled
}

; %limited reaches the phis only through a load, which cannot move. Translating %count alone would mix two iterations.
; CHECK-LABEL: @indirect_operand(
; CHECK: {{^}}loop:
; CHECK: load i32
; CHECK: {{%.*}} = xor i32 %limited, %count
define i32 @indirect_operand(ptr %table, i32 %n) {
entry:
  br label %loop

loop:
  %count = phi i32 [ 0, %entry ], [ %count.next, %loop ]
  %at = getelementptr inbounds i32, ptr %table, i32 %count
  store i32 %n, ptr %table, align 4
  %limited = load i32, ptr %at, align 4
  %mixed = xor i32 %limited, %count
  store i32 %mixed, ptr %at, align 4
  %count.next = add i32 %count, 1
  %done = icmp eq i32 %count.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %n
}
