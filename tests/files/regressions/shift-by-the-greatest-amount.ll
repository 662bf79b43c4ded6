; pass: roll
; A shift by all ones is no multiplication, and looking at it must not overflow.
; CHECK: rolled:

define i128 @f(ptr %a, i128 %x) {
entry:
  %s = shl i128 %x, -1
  %p0 = getelementptr i32, ptr %a, i64 0
  %l0 = load i32, ptr %p0
  %m0 = mul i32 %l0, 3
  %n0 = xor i32 %m0, 5
  store i32 %n0, ptr %p0
  %p1 = getelementptr i32, ptr %a, i64 1
  %l1 = load i32, ptr %p1
  %m1 = mul i32 %l1, 3
  %n1 = xor i32 %m1, 5
  store i32 %n1, ptr %p1
  %p2 = getelementptr i32, ptr %a, i64 2
  %l2 = load i32, ptr %p2
  %m2 = mul i32 %l2, 3
  %n2 = xor i32 %m2, 5
  store i32 %n2, ptr %p2
  %p3 = getelementptr i32, ptr %a, i64 3
  %l3 = load i32, ptr %p3
  %m3 = mul i32 %l3, 3
  %n3 = xor i32 %m3, 5
  store i32 %n3, ptr %p3
  %p4 = getelementptr i32, ptr %a, i64 4
  %l4 = load i32, ptr %p4
  %m4 = mul i32 %l4, 3
  %n4 = xor i32 %m4, 5
  store i32 %n4, ptr %p4
  %p5 = getelementptr i32, ptr %a, i64 5
  %l5 = load i32, ptr %p5
  %m5 = mul i32 %l5, 3
  %n5 = xor i32 %m5, 5
  store i32 %n5, ptr %p5
  ret i128 %x
}
