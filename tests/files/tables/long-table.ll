; A table of 128 bytes is permuted across registers.
; flags: --vf 64 --uf 1 --target znver4
; expect: VF 64, UF 1
; says: call @llvm.x86.avx512.vpermi2var.qi

target triple = "x86_64-unknown-linux-gnu"

@letters = constant [128 x i8] c"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+//+9876543210zyxwvutsrqponmlkjihgfedcbaZYXWVUTSRQPONMLKJIHGFEDCBA"

define void @translate(ptr noalias %out, ptr noalias %in, i64 %n) "target-cpu"="znver4" {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %byte = load i8, ptr %from
  %half = lshr i8 %byte, 1
  %k = zext i8 %half to i64
  %entry.at = getelementptr inbounds i8, ptr @letters, i64 %k
  %y = load i8, ptr %entry.at
  %to = getelementptr inbounds i8, ptr %out, i64 %i
  store i8 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
