// Nested conditions, with loads and stores that only some iterations make.

void kernel(float *restrict a, float *restrict b, const float *restrict c, const float *restrict d, long n) {
  for (long i = 0; i < n; i++) {
    if (c[i] < -0.3f) a[i] = d[i] * d[i];
    else if (c[i] > 0.3f) b[i] = c[i] + d[i];
  }
}
