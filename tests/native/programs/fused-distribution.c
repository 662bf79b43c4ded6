// flags: -ffp-contract=fast -fno-math-errno
// The pieces of a distributed loop share one copy of a condition that may fuse, so both halves of the `if` run or neither.
#include <math.h>
#include <string.h>

unsigned char next[256];

__attribute__((noinline)) unsigned kernel(float *restrict out, const float *restrict a, float k, float c, float t,
                                          unsigned h, long n) {
  for (long i = 0; i < n; i++) {
    float p = a[i] * k;
    if (p + c > t) {
      unsigned bits;
      memcpy(&bits, &p, 4);
      h = next[(h ^ bits) & 255];
      float root = sqrtf(sqrtf((float)(int)h / t) / a[i]);
      out[i] = sqrtf(sqrtf(sqrtf(root / k) / a[i]) / k) / c;
    }
  }
  return h;
}

float a[256], out[256];

int main(void) {
  volatile float x = 1.0f + 0x1p-12f, tiny = 1e-20f, rounded = x * x;
  volatile long n = 256;
  volatile unsigned seed = 7;
  for (int i = 0; i < 256; i++) a[i] = x, out[i] = -1, next[i] = 200;
  int has_changed = kernel(out, a, x, -rounded, tiny, seed, n) != 7, written = 0;
  for (int i = 0; i < 256; i++) written += !(out[i] == -1);
  return written != (has_changed ? 256 : 0);
}
