; An absolute difference that is spelled with a select is a sum of bytes like any other.
; flags: --vf 16 --uf 1 --tail epilogue
; expect: VF 16, UF 1
; says: REDUCE

define i64 @f(ptr %a, ptr %b, i64 %n) {
entry:
  %cmp27 = icmp sgt i64 %n, 0
  br i1 %cmp27, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  %s.0.lcssa = phi i64 [ 0, %entry ], [ %add, %for.body ]
  ret i64 %s.0.lcssa

for.body:
  %i.029 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
  %s.028 = phi i64 [ %add, %for.body ], [ 0, %entry ]
  %arrayidx = getelementptr inbounds nuw i8, ptr %a, i64 %i.029
  %0 = load i8, ptr %arrayidx, align 1
  %conv = zext i8 %0 to i64
  %arrayidx1 = getelementptr inbounds nuw i8, ptr %b, i64 %i.029
  %1 = load i8, ptr %arrayidx1, align 1
  %conv2 = zext i8 %1 to i64
  %cmp3 = icmp ugt i8 %0, %1
  %sub = sub nsw i64 %conv, %conv2
  %sub13 = sub nsw i64 %conv2, %conv
  %cond = select i1 %cmp3, i64 %sub, i64 %sub13
  %add = add i64 %cond, %s.028
  %inc = add nuw nsw i64 %i.029, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
