; Sixteen strict sums are the lanes of one vector, which keeps the order of each.
; flags: --target x86-64-v3
; says: rewritten by `roll`

define float @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum.0 = phi float [ 0.0, %entry ], [ %next.0, %loop ]
  %sum.1 = phi float [ 0.0, %entry ], [ %next.1, %loop ]
  %sum.2 = phi float [ 0.0, %entry ], [ %next.2, %loop ]
  %sum.3 = phi float [ 0.0, %entry ], [ %next.3, %loop ]
  %sum.4 = phi float [ 0.0, %entry ], [ %next.4, %loop ]
  %sum.5 = phi float [ 0.0, %entry ], [ %next.5, %loop ]
  %sum.6 = phi float [ 0.0, %entry ], [ %next.6, %loop ]
  %sum.7 = phi float [ 0.0, %entry ], [ %next.7, %loop ]
  %sum.8 = phi float [ 0.0, %entry ], [ %next.8, %loop ]
  %sum.9 = phi float [ 0.0, %entry ], [ %next.9, %loop ]
  %sum.10 = phi float [ 0.0, %entry ], [ %next.10, %loop ]
  %sum.11 = phi float [ 0.0, %entry ], [ %next.11, %loop ]
  %sum.12 = phi float [ 0.0, %entry ], [ %next.12, %loop ]
  %sum.13 = phi float [ 0.0, %entry ], [ %next.13, %loop ]
  %sum.14 = phi float [ 0.0, %entry ], [ %next.14, %loop ]
  %sum.15 = phi float [ 0.0, %entry ], [ %next.15, %loop ]
  %record = getelementptr inbounds [16 x float], ptr %a, i64 %i
  %at.0 = getelementptr inbounds float, ptr %record, i64 0
  %x.0 = load float, ptr %at.0
  %next.0 = fadd float %sum.0, %x.0
  %at.1 = getelementptr inbounds float, ptr %record, i64 1
  %x.1 = load float, ptr %at.1
  %next.1 = fadd float %sum.1, %x.1
  %at.2 = getelementptr inbounds float, ptr %record, i64 2
  %x.2 = load float, ptr %at.2
  %next.2 = fadd float %sum.2, %x.2
  %at.3 = getelementptr inbounds float, ptr %record, i64 3
  %x.3 = load float, ptr %at.3
  %next.3 = fadd float %sum.3, %x.3
  %at.4 = getelementptr inbounds float, ptr %record, i64 4
  %x.4 = load float, ptr %at.4
  %next.4 = fadd float %sum.4, %x.4
  %at.5 = getelementptr inbounds float, ptr %record, i64 5
  %x.5 = load float, ptr %at.5
  %next.5 = fadd float %sum.5, %x.5
  %at.6 = getelementptr inbounds float, ptr %record, i64 6
  %x.6 = load float, ptr %at.6
  %next.6 = fadd float %sum.6, %x.6
  %at.7 = getelementptr inbounds float, ptr %record, i64 7
  %x.7 = load float, ptr %at.7
  %next.7 = fadd float %sum.7, %x.7
  %at.8 = getelementptr inbounds float, ptr %record, i64 8
  %x.8 = load float, ptr %at.8
  %next.8 = fadd float %sum.8, %x.8
  %at.9 = getelementptr inbounds float, ptr %record, i64 9
  %x.9 = load float, ptr %at.9
  %next.9 = fadd float %sum.9, %x.9
  %at.10 = getelementptr inbounds float, ptr %record, i64 10
  %x.10 = load float, ptr %at.10
  %next.10 = fadd float %sum.10, %x.10
  %at.11 = getelementptr inbounds float, ptr %record, i64 11
  %x.11 = load float, ptr %at.11
  %next.11 = fadd float %sum.11, %x.11
  %at.12 = getelementptr inbounds float, ptr %record, i64 12
  %x.12 = load float, ptr %at.12
  %next.12 = fadd float %sum.12, %x.12
  %at.13 = getelementptr inbounds float, ptr %record, i64 13
  %x.13 = load float, ptr %at.13
  %next.13 = fadd float %sum.13, %x.13
  %at.14 = getelementptr inbounds float, ptr %record, i64 14
  %x.14 = load float, ptr %at.14
  %next.14 = fadd float %sum.14, %x.14
  %at.15 = getelementptr inbounds float, ptr %record, i64 15
  %x.15 = load float, ptr %at.15
  %next.15 = fadd float %sum.15, %x.15
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i.next, %n
  br i1 %more, label %loop, label %exit

exit:
  %total.1 = fmul float %next.0, %next.1
  %total.2 = fmul float %total.1, %next.2
  %total.3 = fmul float %total.2, %next.3
  %total.4 = fmul float %total.3, %next.4
  %total.5 = fmul float %total.4, %next.5
  %total.6 = fmul float %total.5, %next.6
  %total.7 = fmul float %total.6, %next.7
  %total.8 = fmul float %total.7, %next.8
  %total.9 = fmul float %total.8, %next.9
  %total.10 = fmul float %total.9, %next.10
  %total.11 = fmul float %total.10, %next.11
  %total.12 = fmul float %total.11, %next.12
  %total.13 = fmul float %total.12, %next.13
  %total.14 = fmul float %total.13, %next.14
  %total.15 = fmul float %total.14, %next.15
  ret float %total.15
}
