; With `+dotprod`, products of bytes take `sdot` or `udot`.
; flags: --vf 16 --uf 2 --target neon
; expect: VF 16, UF 2; VF 16, UF 2; VF 16, UF 2
; says: call @llvm.aarch64.neon.sdot
; says: call @llvm.aarch64.neon.udot
target triple = "aarch64-unknown-linux-gnu"

define i32 @f(ptr %a, ptr %b, i64 %n) #0 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %dot = phi i32 [ 5, %entry ], [ %dot.next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %a, i64 %i
  %b.at = getelementptr inbounds i8, ptr %b, i64 %i
  %x = load i8, ptr %a.at, align 1
  %y = load i8, ptr %b.at, align 1
  %x.wide = sext i8 %x to i32
  %y.wide = sext i8 %y to i32
  %term = mul nsw i32 %x.wide, %y.wide
  %dot.next = add i32 %dot, %term
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %dot.next
}

define i32 @mixed(ptr %a, ptr %b, i64 %n) #0 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %dot = phi i32 [ 5, %entry ], [ %dot.next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %a, i64 %i
  %b.at = getelementptr inbounds i8, ptr %b, i64 %i
  %x = load i8, ptr %a.at, align 1
  %y = load i8, ptr %b.at, align 1
  %x.wide = sext i8 %x to i32
  %y.wide = zext i8 %y to i32
  %term = mul nsw i32 %x.wide, %y.wide
  %dot.next = add i32 %dot, %term
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %dot.next
}

define i32 @unsigned(ptr %a, ptr %b, i64 %n) #0 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %dot = phi i32 [ 5, %entry ], [ %dot.next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %a, i64 %i
  %b.at = getelementptr inbounds i8, ptr %b, i64 %i
  %x = load i8, ptr %a.at, align 1
  %y = load i8, ptr %b.at, align 1
  %x.wide = zext i8 %x to i32
  %y.wide = zext i8 %y to i32
  %term = mul nsw i32 %x.wide, %y.wide
  %dot.next = add i32 %dot, %term
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %dot.next
}

attributes #0 = { "target-features"="+neon,+dotprod" }
