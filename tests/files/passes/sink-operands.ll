; pass: sink-operands
target triple = "aarch64-unknown-linux-gnu"

; Half of the chain is already in the user's block. The other half must land before it, not just before the multiply.
; CHECK-LABEL: @half_sunk_splat(
; CHECK: {{^}}scale:
; CHECK: insertelement
; CHECK: shufflevector
; CHECK: mul <8 x i16>
define <8 x i16> @half_sunk_splat(<8 x i8> %pixels, i8 %gain, i1 %muted) {
entry:
  %gain.wide = zext i8 %gain to i16
  %lane = insertelement <8 x i16> poison, i16 %gain.wide, i64 0
  br i1 %muted, label %skip, label %scale

scale:
  %gains = shufflevector <8 x i16> %lane, <8 x i16> poison, <8 x i32> zeroinitializer
  %samples = zext <8 x i8> %pixels to <8 x i16>
  %scaled = mul <8 x i16> %samples, %gains
  ret <8 x i16> %scaled

skip:
  ret <8 x i16> zeroinitializer
}

; Two chains end in one subtraction, and their extends stand in the opposite order to its operands.
; CHECK-LABEL: @two_chains_reversed(
; CHECK-NOT: shufflevector
; CHECK: {{^}}subtract:
; CHECK-COUNT-2: shufflevector
; CHECK: sub <8 x i16>
define <8 x i16> @two_chains_reversed(<16 x i8> %left, <16 x i8> %right, i1 %wanted) {
entry:
  %left.high = shufflevector <16 x i8> %left, <16 x i8> poison, <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %right.high = shufflevector <16 x i8> %right, <16 x i8> poison, <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  br i1 %wanted, label %subtract, label %skip

subtract:
  %right.wide = zext <8 x i8> %right.high to <8 x i16>
  %left.wide = zext <8 x i8> %left.high to <8 x i16>
  %difference = sub <8 x i16> %left.wide, %right.wide
  ret <8 x i16> %difference

skip:
  ret <8 x i16> zeroinitializer
}
