; After the lane that leaves, an index may be poison or outside the table, so it is frozen and clamped.
; flags: --vf 4 --uf 1 --target x86-64-v3
; expect: VF 4, UF 1
; says: umin

@class = global [120 x i8] zeroinitializer

define i64 @span(ptr %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %from = getelementptr inbounds i8, ptr %in, i64 %i
  %byte = load i8, ptr %from
  %ascii = icmp ult i8 %byte, 120
  br i1 %ascii, label %look, label %exit

look:
  %k = zext nneg i8 %byte to i64
  %entry.at = getelementptr inbounds i8, ptr @class, i64 %k
  %class = load i8, ptr %entry.at
  %plain = icmp eq i8 %class, 0
  br i1 %plain, label %latch, label %exit

latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %i
}
