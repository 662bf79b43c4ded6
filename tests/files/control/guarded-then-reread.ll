; A load takes what a guarded store wrote from registers, and the stores to one element become one. Where the two arrays
; may be one, the store to the other keeps them all in place.
; flags: --vf 4 --uf 1 --tail epilogue --target x86-64-v4
; expect: VF 4, UF 1; VF 4, UF 1
; snapshot: yes
; flags: --vf 8 --uf 2 --tail fold
; expect: VF 8, UF 2, folded; VF 8, UF 2, folded

define void @f(ptr noalias %a, ptr noalias %b, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %a.at = getelementptr inbounds i32, ptr %a, i64 %i
  %b.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %is.positive = icmp sgt i32 %x, 0
  br i1 %is.positive, label %first, label %reread

first:
  store i32 %x, ptr %a.at
  br label %reread

reread:
  store i32 7, ptr %b.at
  %y = load i32, ptr %a.at
  %is.odd = trunc i32 %y to i1
  br i1 %is.odd, label %second, label %latch

second:
  %z = mul i32 %y, 3
  store i32 %z, ptr %a.at
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

define void @may_be_one(ptr %a, ptr %b, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %in, i64 %i
  %a.at = getelementptr inbounds i32, ptr %a, i64 %i
  %b.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %is.positive = icmp sgt i32 %x, 0
  br i1 %is.positive, label %first, label %reread

first:
  store i32 %x, ptr %a.at
  br label %reread

reread:
  store i32 7, ptr %b.at
  %y = load i32, ptr %a.at
  %is.odd = trunc i32 %y to i1
  br i1 %is.odd, label %second, label %latch

second:
  %z = mul i32 %y, 3
  store i32 %z, ptr %a.at
  br label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
