; Catches reading ahead in a form that LLVM may treat as undefined. Once @find is inlined, a vector load is larger than
; the object, so the stores that fill the object look dead.
; flags: --vf 4 --uf 2 --tail epilogue
; cost: 2
; expect: VF 4, UF 2
; flags: --vf 8 --uf 1 --tail fold
; cost: 2
; expect: VF 8, UF 1

declare noalias ptr @malloc(i64)
declare void @free(ptr)

define internal i64 @find(ptr %items, i32 %wanted, i64 %limit) alwaysinline {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %at = getelementptr inbounds i32, ptr %items, i64 %i
  %item = load i32, ptr %at, align 4
  %found = icmp eq i32 %item, %wanted
  br i1 %found, label %exit, label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %limit
  br i1 %done, label %exit, label %loop

exit:
  %position = phi i64 [ %i, %loop ], [ -1, %latch ]
  ret i64 %position
}

define i64 @kernel(i32 %wanted, i64 %n) {
  %items = call ptr @malloc(i64 12)
  store i32 1, ptr %items, align 4
  %second = getelementptr inbounds i32, ptr %items, i64 1
  store i32 2, ptr %second, align 4
  %third = getelementptr inbounds i32, ptr %items, i64 2
  store i32 3, ptr %third, align 4
  %position = call i64 @find(ptr %items, i32 %wanted, i64 %n)
  call void @free(ptr %items)
  ret i64 %position
}
