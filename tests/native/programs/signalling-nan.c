// A signalling NaN may make `fmaxf` forget what came before it, or be ignored. Each lane forgetting its own is neither.
__attribute__((noinline)) float kernel(const float *a, long n) {
  float most = 0;
  for (long i = 0; i < n; i++) most = __builtin_fmaxf(most, a[i]);
  return most;
}

// A start that no `fmaxf` touches keeps its bits.
__attribute__((noinline)) float kernel_skipping(const float *a, float most, long n) {
  for (long i = 0; i < n; i++) {
    float x = a[i];
    if (x < 0) most = __builtin_fmaxf(most, x);
  }
  return most;
}

union {
  float floats[256];
  unsigned bits[256];
} in;

int main(void) {
  volatile long n = 256;
  for (int i = 0; i < 256; i++) in.floats[i] = 1;
  in.floats[0] = 9, in.floats[1] = 5, in.bits[64] = 0x7fa00000;
  float most = kernel(in.floats, n);
  if (most != 1 && most != 9) return 1;
  in.bits[255] = 0x7fc007a2;
  in.floats[0] = kernel_skipping(in.floats, in.floats[255], n);
  return in.bits[0] != 0x7fc007a2;
}
