; In a function that declares them, sums over bytes take x86's own instructions, in a masked tail too.
; flags: --target znver4
; says: dot-bytes: REDUCTION %dot
; says: call @llvm.x86.avx512.vpdpbusd.512
; says: call @llvm.x86.avx512.psad.bw.512
; flags: --vf 64 --uf 2 --target x86-64-v3
; says: call @llvm.x86.avx512.vpdpbusd.256
; says: call @llvm.x86.avx2.psad.bw
; flags: --vf 16 --uf 1 --tail fold --target znver4
; says: call @llvm.x86.sse2.psad.bw
; flags: --vf 64 --uf 1 --target znver4 --strategy sum-split-bytes
; says: call @llvm.x86.avx512.pmaddw.d.512
target triple = "x86_64-unknown-linux-gnu"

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

define i32 @distance(ptr %a, ptr %b, i64 %n) #0 {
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
  %difference = sub nsw i32 %x.wide, %y.wide
  %term = call i32 @llvm.abs.i32(i32 %difference, i1 true)
  %dot.next = add i32 %dot, %term
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %dot.next
}

declare i32 @llvm.abs.i32(i32, i1)

attributes #0 = { "target-cpu"="znver4" }
