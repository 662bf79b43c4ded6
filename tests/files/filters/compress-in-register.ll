; Zen 4 takes 80 cycles to compress to memory, so it compresses in a register.
; flags: --vf 16 --uf 1 --target znver4
; expect: VF 16, UF 1
; says: compress-in-register: COMPRESS
; flags: --vf 32 --uf 2 --tail fold --target icelake-server --strategy compress-in-register
; says: call @llvm.x86.avx512.mask.compress.v8i32
target triple = "x86_64-unknown-linux-gnu"

define i64 @f(ptr noalias %out, ptr noalias %in, i64 %n) "target-cpu"="znver4" {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %count = phi i64 [ 0, %entry ], [ %count.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %x.at
  %keep = icmp sgt i32 %x, 0
  br i1 %keep, label %write, label %latch

write:
  %out.to = getelementptr inbounds i32, ptr %out, i64 %count
  store i32 %x, ptr %out.to
  %more = add nsw i64 %count, 1
  br label %latch

latch:
  %count.next = phi i64 [ %more, %write ], [ %count, %loop ]
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %count.next
}
