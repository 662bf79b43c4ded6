; The second array is read only where the first matches, so it is read ahead only if some lane does.
; flags: --vf 8 --uf 2
; expect: VF 8, UF 2
; flags: --vf 4 --no-read-ahead
; expect: unsafe-speculation

define i64 @f(ptr %a, ptr %b, i64 %n) {
entry:
  %cmp9 = icmp sgt i64 %n, 0
  br i1 %cmp9, label %for.body, label %cleanup

for.body:
  %i.010 = phi i64 [ %inc, %for.inc ], [ 0, %entry ]
  %arrayidx = getelementptr inbounds nuw i32, ptr %a, i64 %i.010
  %0 = load i32, ptr %arrayidx, align 4
  %cmp1 = icmp eq i32 %0, 3
  br i1 %cmp1, label %land.lhs.true, label %for.inc

land.lhs.true:
  %arrayidx2 = getelementptr inbounds nuw i32, ptr %b, i64 %i.010
  %1 = load i32, ptr %arrayidx2, align 4
  %cmp3 = icmp eq i32 %1, 5
  br i1 %cmp3, label %cleanup, label %for.inc

for.inc:
  %inc = add nuw nsw i64 %i.010, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %cleanup, label %for.body

cleanup:
  %2 = phi i64 [ -1, %entry ], [ -1, %for.inc ], [ %i.010, %land.lhs.true ]
  ret i64 %2
}
