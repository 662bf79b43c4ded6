; A load that only feeds an `assume` must not read past a store that a jam has removed.
; flags:

declare void @llvm.assume(i1)
define void @f(ptr noalias %y, ptr noalias %a, i64 %m0) {
entry:
  %m1 = and i64 %m0, 63
  %m = add i64 %m1, 1
  br label %o
o:
  %i = phi i64 [0, %entry], [%i1, %ol]
  %r = mul i64 %i, 64
  br label %h
h:
  %j = phi i64 [0, %o], [%j1, %h]
  %k = add i64 %r, %j
  %pa = getelementptr i32, ptr %a, i64 %k
  %py = getelementptr i32, ptr %y, i64 %j
  %va = load i32, ptr %pa
  %vy = load i32, ptr %py
  %s = add i32 %va, %vy
  store i32 %s, ptr %py
  %again = load i32, ptr %py
  %ok = icmp eq i32 %again, %s
  call void @llvm.assume(i1 %ok)
  %j1 = add i64 %j, 1
  %e = icmp eq i64 %j1, %m
  br i1 %e, label %ol, label %h
ol:
  %i1 = add nuw nsw i64 %i, 1
  %xx = icmp eq i64 %i1, 18
  br i1 %xx, label %exit, label %o
exit:
  ret void
}
