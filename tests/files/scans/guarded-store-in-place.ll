; The element is stored only if it changes, and the next iteration reads it either way.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: scan

define void @f(ptr %a, i64 %n) {
entry:
  %cmp14 = icmp sgt i64 %n, 1
  br i1 %cmp14, label %for.body.preheader, label %for.cond.cleanup

for.body.preheader:
  %sub = add nsw i64 %n, -2
  br label %for.body

for.cond.cleanup:
  ret void

for.body:
  %i.015 = phi i64 [ %dec, %for.inc ], [ %sub, %for.body.preheader ]
  %0 = getelementptr inbounds nuw i32, ptr %a, i64 %i.015
  %arrayidx = getelementptr inbounds nuw i8, ptr %0, i64 4
  %1 = load i32, ptr %arrayidx, align 4
  %2 = load i32, ptr %0, align 4
  %cmp2 = icmp slt i32 %1, %2
  br i1 %cmp2, label %if.then, label %for.inc

if.then:
  store i32 %1, ptr %0, align 4
  br label %for.inc

for.inc:
  %dec = add nsw i64 %i.015, -1
  %cmp = icmp sgt i64 %i.015, 0
  br i1 %cmp, label %for.body, label %for.cond.cleanup
}
