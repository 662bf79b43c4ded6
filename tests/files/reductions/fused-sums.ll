; x86 has one instruction for each of these sums. Neon does not, so there they are priced as they are written.
; flags: --vf 16 --uf 2
; expect: VF 16, UF 2
; says: sum-differences: REDUCTION %distance
; says: sum-pairs: REDUCTION %dot
; flags: --vf 16 --uf 2 --target neon
; says: reduce-after-loop: REDUCTION %dot
define i32 @f(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %distance = phi i32 [ 0, %entry ], [ %distance.next, %loop ]
  %dot = phi i32 [ 0, %entry ], [ %dot.next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %a, i64 %i
  %b.at = getelementptr inbounds i8, ptr %b, i64 %i
  %x = load i8, ptr %a.at, align 1
  %y = load i8, ptr %b.at, align 1
  %x.wide = zext i8 %x to i32
  %y.wide = zext i8 %y to i32
  %difference = sub nsw i32 %x.wide, %y.wide
  %size = call i32 @llvm.abs.i32(i32 %difference, i1 true)
  %distance.next = add i32 %distance, %size
  %product = mul nuw nsw i32 %x.wide, %y.wide
  %dot.next = add i32 %dot, %product
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  %both = xor i32 %distance.next, %dot.next
  ret i32 %both
}

declare i32 @llvm.abs.i32(i32, i1)
