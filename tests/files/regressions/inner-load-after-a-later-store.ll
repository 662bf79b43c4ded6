; The invariant load first runs after a store that stands below it, so its user cannot trap before the checks.
; flags: --vf 4 --strategy lockstep

define void @f(ptr %c, i64 %k) mustprogress {
entry:
  %m = and i64 %k, 16
  %p = getelementptr i32, ptr %c, i64 %m
  store i32 0, ptr %c
  br label %o
o:
  %i = phi i64 [0, %entry], [%i1, %ol]
  %ci = getelementptr i32, ptr %c, i64 %i
  br label %h
h:
  %j = phi i32 [0, %o], [%j1, %l]
  %t = icmp ugt i32 %j, 0
  br i1 %t, label %b, label %l
b:
  %d = load i32, ptr %p
  %q = udiv i32 100, %d
  %e = icmp ugt i32 %j, %q
  br i1 %e, label %ol, label %l
l:
  store i32 50, ptr %ci
  %j1 = add i32 %j, 1
  br label %h
ol:
  %i1 = add nuw nsw i64 %i, 1
  %x = icmp eq i64 %i1, 16
  br i1 %x, label %exit, label %o
exit:
  ret void
}
