; The state is used before its mask, and the start may have bits that the mask would clear.
; flags: --vf 4 --uf 2 --tail epilogue
; expect: VF 4, UF 2
; flags: --vf 2 --uf 3 --tail fold
; expect: VF 2, UF 3, folded

define i64 @f(ptr %a, i64 %s, i64 %n) {
entry:
  %cmp5 = icmp sgt i64 %n, 0
  br i1 %cmp5, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  %s.addr.0.lcssa = phi i64 [ %s, %entry ], [ %and, %for.body ]
  ret i64 %s.addr.0.lcssa

for.body:
  %i.07 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
  %s.addr.06 = phi i64 [ %and, %for.body ], [ %s, %entry ]
  %mul = mul i64 %s.addr.06, 25214903917
  %add = add i64 %mul, 11
  %and = and i64 %add, 281474976710655
  %shr = lshr i64 %add, 16
  %conv = trunc i64 %shr to i32
  %arrayidx = getelementptr inbounds nuw i32, ptr %a, i64 %i.07
  store i32 %conv, ptr %arrayidx, align 4
  %inc = add nuw nsw i64 %i.07, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
