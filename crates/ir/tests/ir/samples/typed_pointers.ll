; The dialect of clang 14.
%list = type { %list*, void (%list*, i32)*, i32 }

@values = global [4 x i32] zeroinitializer

define i32 @last(%list* nocapture readonly %0) {
  %2 = getelementptr inbounds %list, %list* %0, i64 0, i32 2
  %3 = bitcast i32* %2 to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %3)
  %4 = load i32, i32* %2
  store i8 1, i8* bitcast (i32* getelementptr inbounds ([4 x i32], [4 x i32]* @values, i64 0, i64 3) to i8*)
  %5 = or i32 %4, 1
  ret i32 %5
}

declare void @llvm.lifetime.start.p0i8(i64 immarg, i8* nocapture)
