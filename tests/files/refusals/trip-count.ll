; The loop has no exit.
; flags: --vf 4 --uf 1 --tail epilogue
; cost: 2
; expect: trip-count

define void @f(ptr %out) {
entry:
  br label %loop

loop:
  %at = phi ptr [ %out, %entry ], [ %at.next, %loop ]
  store i32 0, ptr %at
  %at.next = getelementptr i32, ptr %at, i64 1
  br label %loop
}
