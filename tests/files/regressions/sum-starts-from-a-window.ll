; pass: roll
; The one other term of the sum is a phi of the window, which leaves its lane only after the loop. It is added there.
; CHECK: rolled:
; CHECK: phi i32 [ 0, %loop ]

define void @f(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p0 = phi i32 [ 0, %entry ], [ %p1, %loop ]
  %p1 = phi i32 [ 1, %entry ], [ %p2, %loop ]
  %p2 = phi i32 [ 2, %entry ], [ %p3, %loop ]
  %p3 = phi i32 [ 3, %entry ], [ %p4, %loop ]
  %p4 = phi i32 [ 4, %entry ], [ %p5, %loop ]
  %p5 = phi i32 [ 5, %entry ], [ %p6, %loop ]
  %p6 = phi i32 [ 6, %entry ], [ %p7, %loop ]
  %p7 = phi i32 [ 7, %entry ], [ %x, %loop ]
  %pa = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %pa
  %m0 = mul i32 %p0, 3
  %t0 = ashr i32 %m0, 2
  %s0 = add i32 %p0, %t0
  %m1 = mul i32 %p1, 5
  %t1 = ashr i32 %m1, 2
  %s1 = add i32 %s0, %t1
  %m2 = mul i32 %p2, 7
  %t2 = ashr i32 %m2, 2
  %s2 = add i32 %s1, %t2
  %m3 = mul i32 %p3, 9
  %t3 = ashr i32 %m3, 2
  %s3 = add i32 %s2, %t3
  %m4 = mul i32 %p4, 11
  %t4 = ashr i32 %m4, 2
  %s4 = add i32 %s3, %t4
  %m5 = mul i32 %p5, 13
  %t5 = ashr i32 %m5, 2
  %s5 = add i32 %s4, %t5
  %m6 = mul i32 %p6, 15
  %t6 = ashr i32 %m6, 2
  %s6 = add i32 %s5, %t6
  %m7 = mul i32 %p7, 17
  %t7 = ashr i32 %m7, 2
  %s7 = add i32 %s6, %t7
  %pb = getelementptr i32, ptr %b, i64 %i
  store i32 %s7, ptr %pb
  %next = add i64 %i, 1
  %c = icmp slt i64 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
