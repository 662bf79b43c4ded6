; The test that changes the state also decides a branch, whose edges a phi needs.
; flags: --vf 4 --uf 1
; expect: VF 4, UF 1

define i32 @f(ptr noalias %o, ptr noalias %s, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %st = phi i32 [ 1, %entry ], [ %st.next, %latch ]
  %p = getelementptr i32, ptr %s, i64 %i
  %x = load i32, ptr %p
  %c = icmp sgt i32 %x, %st
  %m = mul i32 %st, %st
  %y = xor i32 %m, %x
  %st.next = select i1 %c, i32 %y, i32 %st
  br i1 %c, label %latch, label %then
then:
  %d = add i32 %x, 4
  br label %latch
latch:
  %v = phi i32 [ %d, %then ], [ 3, %loop ]
  %q = getelementptr i32, ptr %o, i64 %i
  store i32 %v, ptr %q
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %st.next
}
