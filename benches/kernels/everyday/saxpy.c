// y += a * x, where the arrays may overlap.

void kernel(float *y, const float *x, float a, long n) {
  for (long i = 0; i < n; i++) y[i] += a * x[i];
}
