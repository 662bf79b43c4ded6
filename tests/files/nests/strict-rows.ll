; Each row's sum keeps its order, so the rows are the lanes, and tiles of them are transposed.
; flags: --vf 4 --strategy lockstep,transpose
; expect: interchanged (VF 4, UF 1)
; says: transpose: LOAD %x = strided %m, +4 in %along
; says: uniform: LOAD %w
; snapshot: yes
; flags: --vf 16 --strategy lockstep,transpose
; expect: interchanged (VF 16, UF 1)
; flags: --vf 4 --uf 3 --tail fold --strategy lockstep,replicate-region
; expect: interchanged (VF 4, UF 1, folded; VF 4, UF 3, folded)

define void @f(ptr noalias %y, ptr noalias %m, ptr noalias %v, i64 %rows, i64 %n) {
entry:
  br label %row

row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.latch ]
  %first = mul nsw i64 %i, %n
  br label %along

along:
  %j = phi i64 [ 0, %row ], [ %j.next, %along ]
  %sum = phi float [ 0.0, %row ], [ %next, %along ]
  %at = add nsw i64 %first, %j
  %x.at = getelementptr inbounds float, ptr %m, i64 %at
  %x = load float, ptr %x.at
  %w.at = getelementptr inbounds float, ptr %v, i64 %j
  %w = load float, ptr %w.at
  %next = call float @llvm.fma.f32(float %x, float %w, float %sum)
  %j.next = add nuw nsw i64 %j, 1
  %more = icmp slt i64 %j.next, %n
  br i1 %more, label %along, label %row.latch

row.latch:
  %y.at = getelementptr inbounds float, ptr %y, i64 %i
  store float %next, ptr %y.at
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %rows
  br i1 %done, label %exit, label %row

exit:
  ret void
}
