; A fixed-point product of a byte, clamped by one unsigned test, stays in 16 bits.
; flags: --vf 16 --uf 1
; expect: VF 16, UF 1
; says: high-multiply
; says: min-and-max
; says: call @llvm.x86.avx2.pmulhu.w
; snapshot: yes

target triple = "x86_64-unknown-linux-gnu"

define void @colour(ptr noalias %out, ptr noalias %in, i64 %n) "target-cpu"="haswell" {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %byte = load i8, ptr %from
  %x = zext i8 %byte to i32
  %product = mul nuw nsw i32 %x, 52127
  %scaled = lshr i32 %product, 8
  %v = add nsw i32 %scaled, -17685
  %inside = icmp ult i32 %v, 16384
  %shifted = lshr i32 %v, 6
  %below = icmp samesign ult i32 %scaled, 17685
  %bound = select i1 %below, i32 0, i32 255
  %clamped = select i1 %inside, i32 %shifted, i32 %bound
  %y = trunc i32 %clamped to i8
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
