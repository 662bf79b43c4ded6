; A sum that leaves the loop when it overflows.
; flags: --vf 8 --uf 1 --tail epilogue
; expect: VF 8, UF 1
; says: split-pairs

target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %out, ptr noalias %in, i32 %k, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %pair = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %x, i32 %k)
  %overflows = extractvalue { i32, i1 } %pair, 1
  br i1 %overflows, label %exit, label %latch

latch:
  %y = extractvalue { i32, i1 } %pair, 0
  %y.at = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %y.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)
