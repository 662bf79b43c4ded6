; In a call in place, the second piece would load what the first has stored, also if one of the two addresses is fixed.
; pass: distribute

; CHECK-LABEL: @fixed_store
; CHECK: ptrtoint ptr %in to i64
; CHECK: icmp ne i64
; CHECK: br i1 {{.*}}, label %loop
define i32 @fixed_store(i64 %n, ptr noalias %in, ptr noalias %last) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i32 [ 1, %entry ], [ %mixed, %loop ]
  %p = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %p, align 4
  %f = sitofp i32 %x to double
  %g = fdiv double 1.0e3, %f
  %h = fdiv double %f, %g
  %k = fdiv double %h, %g
  %y = fptosi double %k to i32
  store i32 %y, ptr %last, align 4
  %sum = mul i32 %hash, %x
  %mixed = xor i32 %sum, %y
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %mixed
}

; CHECK-LABEL: @fixed_load
; CHECK: ptrtoint ptr %in to i64
; CHECK: icmp ne i64
; CHECK: br i1 {{.*}}, label %loop
define i32 @fixed_load(i64 %n, ptr noalias %in, ptr noalias %out) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i32 [ 1, %entry ], [ %mixed, %loop ]
  %p = getelementptr inbounds i32, ptr %out, i64 %i
  %x = load i32, ptr %in, align 4
  %t = trunc i64 %i to i32
  %u = add i32 %t, %x
  %f = sitofp i32 %u to double
  %g = fdiv double 1.0e3, %f
  %h = fdiv double %f, %g
  %k = fdiv double %h, %g
  %y = fptosi double %k to i32
  store i32 %y, ptr %p, align 4
  %sum = mul i32 %hash, %x
  %mixed = xor i32 %sum, %y
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %mixed
}
