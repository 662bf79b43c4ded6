; One output goes through a cursor. That must not cost the other its check against a call in place, before distribution.
; flags: --vf 8 --uf 1
; says: rewritten by `distribute`

define ptr @f(i64 %n, ptr noalias %in, ptr noalias %text, ptr noalias %out) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %cursor = phi ptr [ %text, %entry ], [ %after, %join ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %low = and i32 %x, 1
  %is.even = icmp eq i32 %low, 0
  br i1 %is.even, label %escape, label %join

escape:
  %second = getelementptr inbounds i8, ptr %cursor, i64 4
  store float 9.200000e+01, ptr %cursor, align 4
  br label %join

join:
  %at = phi ptr [ %second, %escape ], [ %cursor, %loop ]
  %after = getelementptr inbounds i8, ptr %at, i64 4
  store i32 93, ptr %at, align 4
  %narrow = trunc i64 %i to i32
  %wide = sitofp i32 %narrow to float
  %root = fdiv float 3.0, %wide
  %y = fdiv float %root, 7.0
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store float %y, ptr %to, align 4
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret ptr %after
}
