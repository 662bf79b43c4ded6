; Under a mask, the members of an interleave group are scattered one by one. Each must keep its own `!tbaa`.
; flags: --vf 4 --uf 1 --tail fold --target x86-64-v4 --strategy replicate-region
; expect: VF 4, UF 1, folded
; snapshot: yes

define void @f(ptr %points, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %x.at = getelementptr inbounds { i32, i32 }, ptr %points, i64 %i, i32 0
  store i32 1, ptr %x.at, !tbaa !3
  %y.at = getelementptr inbounds { i32, i32 }, ptr %points, i64 %i, i32 1
  store i32 2, ptr %y.at, !tbaa !4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"point", !1, i64 0, !1, i64 4}
!3 = !{!2, !1, i64 0}
!4 = !{!2, !1, i64 4}
