; The counter has no flags, but cannot wrap in as few iterations as the loop has.
; flags: --vf 8 --uf 1 --tail epilogue
; expect: VF 8, UF 1
; says: COMPRESS

define i32 @f(ptr noalias %o, ptr noalias %a, i32 %n) {
entry:
  %cmp9.not = icmp eq i32 %n, 0
  br i1 %cmp9.not, label %for.cond.cleanup, label %for.body.preheader

for.body.preheader:
  %wide.trip.count = zext i32 %n to i64
  br label %for.body

for.cond.cleanup:
  %k.0.lcssa = phi i32 [ 0, %entry ], [ %k.1, %for.inc ]
  ret i32 %k.0.lcssa

for.body:
  %indvars.iv = phi i64 [ 0, %for.body.preheader ], [ %indvars.iv.next, %for.inc ]
  %k.010 = phi i32 [ 0, %for.body.preheader ], [ %k.1, %for.inc ]
  %arrayidx = getelementptr inbounds nuw float, ptr %a, i64 %indvars.iv
  %0 = load float, ptr %arrayidx, align 4
  %cmp1 = fcmp ogt float %0, 0x3FC99999A0000000
  br i1 %cmp1, label %if.then, label %for.inc

if.then:
  %inc = add i32 %k.010, 1
  %idxprom2 = zext i32 %k.010 to i64
  %arrayidx3 = getelementptr inbounds nuw i32, ptr %o, i64 %idxprom2
  %1 = trunc nuw i64 %indvars.iv to i32
  store i32 %1, ptr %arrayidx3, align 4
  br label %for.inc

for.inc:
  %k.1 = phi i32 [ %inc, %if.then ], [ %k.010, %for.body ]
  %indvars.iv.next = add nuw nsw i64 %indvars.iv, 1
  %exitcond.not = icmp eq i64 %indvars.iv.next, %wide.trip.count
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body
}
