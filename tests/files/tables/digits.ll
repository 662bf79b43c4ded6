; A table of sixteen bytes is one shuffle.
; flags: --vf 32 --uf 1
; expect: VF 32, UF 1
; says: call @llvm.x86.avx2.pshuf.b

target triple = "x86_64-unknown-linux-gnu"

@hex = constant [16 x i8] c"0123456789abcdef"

define void @digits(ptr noalias %out, ptr noalias %in, i64 %n) "target-cpu"="haswell" {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %byte = load i8, ptr %from
  %high = lshr i8 %byte, 4
  %k = zext i8 %high to i64
  %entry.at = getelementptr inbounds i8, ptr @hex, i64 %k
  %y = load i8, ptr %entry.at
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
