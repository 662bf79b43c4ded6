; Four rows are the lanes of one loop, and the eight results those of the next. No pointer is checked, since all loads come first.
; flags: --strategy shuffle-runs --target x86-64-v3
; expect: distributed (VF 4, UF 1; VF 8, UF 1)
; says: like statements were rolled up by 4, 8

define void @f(ptr %in, ptr %out) {
entry:
  %at.00 = getelementptr inbounds i32, ptr %in, i64 0
  %x.00 = load i32, ptr %at.00
  %at.01 = getelementptr inbounds i32, ptr %in, i64 1
  %x.01 = load i32, ptr %at.01
  %p.0 = add i32 %x.00, %x.01
  %q.0 = sub i32 %x.00, %x.01

  %at.10 = getelementptr inbounds i32, ptr %in, i64 8
  %x.10 = load i32, ptr %at.10
  %at.11 = getelementptr inbounds i32, ptr %in, i64 9
  %x.11 = load i32, ptr %at.11
  %p.1 = add i32 %x.10, %x.11
  %q.1 = sub i32 %x.10, %x.11

  %at.20 = getelementptr inbounds i32, ptr %in, i64 16
  %x.20 = load i32, ptr %at.20
  %at.21 = getelementptr inbounds i32, ptr %in, i64 17
  %x.21 = load i32, ptr %at.21
  %p.2 = add i32 %x.20, %x.21
  %q.2 = sub i32 %x.20, %x.21

  %at.30 = getelementptr inbounds i32, ptr %in, i64 24
  %x.30 = load i32, ptr %at.30
  %at.31 = getelementptr inbounds i32, ptr %in, i64 25
  %x.31 = load i32, ptr %at.31
  %p.3 = add i32 %x.30, %x.31
  %q.3 = sub i32 %x.30, %x.31

  %r.0 = mul i32 %p.0, 3
  %to.0 = getelementptr inbounds i32, ptr %out, i64 0
  store i32 %r.0, ptr %to.0
  %r.1 = mul i32 %q.0, 5
  %to.1 = getelementptr inbounds i32, ptr %out, i64 1
  store i32 %r.1, ptr %to.1
  %r.2 = mul i32 %p.1, 7
  %to.2 = getelementptr inbounds i32, ptr %out, i64 2
  store i32 %r.2, ptr %to.2
  %r.3 = mul i32 %q.1, 9
  %to.3 = getelementptr inbounds i32, ptr %out, i64 3
  store i32 %r.3, ptr %to.3
  %r.4 = mul i32 %p.2, 11
  %to.4 = getelementptr inbounds i32, ptr %out, i64 4
  store i32 %r.4, ptr %to.4
  %r.5 = mul i32 %q.2, 13
  %to.5 = getelementptr inbounds i32, ptr %out, i64 5
  store i32 %r.5, ptr %to.5
  %r.6 = mul i32 %p.3, 15
  %to.6 = getelementptr inbounds i32, ptr %out, i64 6
  store i32 %r.6, ptr %to.6
  %r.7 = mul i32 %q.3, 17
  %to.7 = getelementptr inbounds i32, ptr %out, i64 7
  store i32 %r.7, ptr %to.7
  ret void
}
