// flags: -ffp-contract=fast
// Two copies of this condition round differently: one has a single use of `p`, and fuses. Nothing past the count may
// be written, whichever way the loop decides.
__attribute__((noinline)) long kernel(float *restrict out, const float *restrict a, const float *restrict b,
                                      const float *restrict c, long n) {
  long k = 0;
  for (long i = 0; i < n; i++) {
    float p = a[i] * b[i];
    if (p + c[i] > 0.0f) out[k++] = p;
  }
  return k;
}

float a[256], b[256], c[256], out[300];

int main(void) {
  volatile float x = 1.0f + 0x1p-12f, rounded = x * x;
  volatile long n = 256;
  for (int i = 0; i < 256; i++) a[i] = b[i] = x, c[i] = -rounded;
  for (int i = 0; i < 300; i++) out[i] = -1;
  for (long i = kernel(out, a, b, c, n); i < 300; i++)
    if (out[i] != -1) return 1;
  return 0;
}
