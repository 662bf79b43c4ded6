; Conversions that saturate: to fewer bits than the float holds, to more, and to an unsigned word.
; flags: --vf 4 --uf 1 --strategy clamp-and-convert
; expect: VF 4, UF 1
; says: fptosi
; flags:
; says: clamp-and-convert

define void @f(ptr noalias %shorts, ptr noalias %ints, ptr noalias %words, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %x.at
  %large = fmul float %x, 0x41D0000000000000
  %short = call i16 @llvm.fptosi.sat.i16.f32(float %x)
  %int = call i32 @llvm.fptosi.sat.i32.f32(float %large)
  %word = call i32 @llvm.fptoui.sat.i32.f32(float %large)
  %short.to = getelementptr inbounds i16, ptr %shorts, i64 %i
  store i16 %short, ptr %short.to
  %int.to = getelementptr inbounds i32, ptr %ints, i64 %i
  store i32 %int, ptr %int.to
  %word.to = getelementptr inbounds i32, ptr %words, i64 %i
  store i32 %word, ptr %word.to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

declare i16 @llvm.fptosi.sat.i16.f32(float)
declare i32 @llvm.fptosi.sat.i32.f32(float)
declare i32 @llvm.fptoui.sat.i32.f32(float)
