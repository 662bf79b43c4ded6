; If the step were one, each pixel would overwrite the last. It never is, so the vector loop must not wait for that.
; flags: --vf 4 --uf 1 --tail epilogue
; expect: VF 4, UF 1
; says: moves clear of itself

define void @f(ptr noalias %out, i64 %step, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %pixel = phi ptr [ %out, %entry ], [ %pixel.next, %loop ]
  %grey = trunc i64 %i to i8
  store i8 %grey, ptr %pixel
  %alpha = getelementptr inbounds i8, ptr %pixel, i64 1
  store i8 255, ptr %alpha
  %pixel.next = getelementptr inbounds i8, ptr %pixel, i64 %step
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
