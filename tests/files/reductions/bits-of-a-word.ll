; Each iteration sets its own bit of a word, so a vector of flags is a run of bits.
; flags: --vf 8 --uf 2
; expect: VF 8, UF 2
; says: pack-bits: REDUCTION %bits
define i32 @f(ptr %in) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %bits = phi i32 [ 0, %entry ], [ %more, %loop ]
  %from = getelementptr inbounds i8, ptr %in, i32 %i
  %x = load i8, ptr %from, align 1
  %is.set = icmp slt i8 %x, 0
  %flag = zext i1 %is.set to i32
  %bit = shl i32 %flag, %i
  %more = or i32 %bits, %bit
  %next = add nuw nsw i32 %i, 1
  %done = icmp eq i32 %next, 32
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %more
}
