; Every regular operation, spelled as the printer spells it.
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%pair = type { i8, [3 x i64] }

@table = internal constant [2 x { i16, float }] [{ i16, float } { i16 258, float 1.000000e+00 }, { i16, float } zeroinitializer], align 16
@"odd name" = global [3 x i8] c"a\0A\\"
@0 = external global [0 x i32]

define i32 @scalars(ptr noalias nonnull readonly align 8 dereferenceable(64) %p, i32 range(i32 1, 9) %0, float %"x y") #0 {
  %2 = add nuw nsw i32 %0, -7
  %3 = sdiv exact i32 %2, %0
  %4 = or disjoint i32 %3, 1
  %5 = zext nneg i32 %4 to i128
  %6 = xor i128 %5, -170141183460469231731687303715884105728
  %"7" = fmul fast float %"x y", 0x3FB99999A0000000
  %nan = fadd nnan ninf float %"7", 0x7FF4000000000000
  %neg = fneg float %nan
  %less = fcmp ult float %neg, -0.000000e+00
  %slot = alloca %pair, align 8
  %field = getelementptr inbounds nuw %pair, ptr %p, i64 1, i32 1, i32 %0
  %old = load volatile i32, ptr %field, align 4, !tbaa !0, !range !4
  store i32 %old, ptr getelementptr (i8, ptr @0, i64 -4), align 4, !tbaa !5
  %hidden = call ptr asm "", "=r,0"(ptr @"odd name")
  %same = icmp samesign ult ptr %hidden, null
  call void @llvm.assume(i1 %same)
  br i1 %less, label %7, label %done

7:
  %i = phi i32 [ 0, %1 ], [ %next, %7 ], [ %next, %7 ]
  %next = call i32 @llvm.abs.i32(i32 %i, i1 true)
  switch i32 %next, label %7 [
    i32 1, label %7
    i32 2, label %done
  ], !llvm.loop !7

never:
  unreachable

done:
  %frozen = freeze i32 undef
  %result = select i1 %less, i32 %frozen, i32 poison
  ret i32 %result
}

define float @vectors(ptr %p, <2 x ptr> %all, <2 x i1> %on) {
entry:
  %a = call <2 x float> @llvm.masked.load.v2f32.p0(ptr %p, i32 8, <2 x i1> %on, <2 x float> poison)
  %b = call <2 x float> @llvm.masked.gather.v2f32.v2p0(<2 x ptr> align 4 %all, <2 x i1> %on, <2 x float> zeroinitializer)
  %c = shufflevector <2 x float> %a, <2 x float> %b, <2 x i32> <i32 3, i32 poison>
  %d = extractelement <2 x float> %c, i64 0
  %e = insertelement <2 x float> %c, float %d, i64 1
  call void @llvm.masked.compressstore.v2f32(<2 x float> %e, ptr %p, <2 x i1> <i1 true, i1 false>)
  %sum = call reassoc float @llvm.vector.reduce.fadd.v2f32(float %d, <2 x float> %e)
  br label %exit

exit:
  ret float %sum
}

declare void @llvm.assume(i1)
declare i32 @llvm.abs.i32(i32, i1)
declare <2 x float> @llvm.masked.load.v2f32.p0(ptr, i32, <2 x i1>, <2 x float>)
declare <2 x float> @llvm.masked.gather.v2f32.v2p0(<2 x ptr>, <2 x i1>, <2 x float>)

attributes #0 = { mustprogress nosync optsize memory(readwrite) "target-cpu"="znver3" "target-features"="+avx2" }

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2, i64 0}
!2 = !{!"char", !3, i64 0}
!3 = !{!"root"}
!4 = !{i32 0, i32 5}
!5 = !{!6, !1, i64 4}
!6 = !{!"pair", !1, i64 0, !1, i64 4}
!7 = distinct !{!7, !8, !9, !{!"llvm.loop.interleave.count", i32 2}}
!8 = !{!"llvm.loop.mustprogress"}
!9 = !{!"llvm.loop.vectorize.width", i32 8}
