// A loop nest whose inner loop needs an alias check.
// size: c=n*n, a=n*n, b=n*n
// bench: 60

void kernel(float *c, const float *a, const float *b, int n) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++) {
      float scale = a[i * n + k];
      for (int j = 0; j < n; j++) c[i * n + j] += scale * b[k * n + j];
    }
}
