// flags: -fno-math-errno
// The buffer between the pieces of a distributed loop stays small in a function that recurses.
#include <math.h>

unsigned long next[256];
double out[8], a[8];

__attribute__((noinline)) long kernel(long depth, double *restrict o, const double *restrict a, long n, unsigned long h) {
  if (!depth) return h;
  for (long i = 0; i < n; i++) {
    h = next[(h + i) & 255];
    o[i] = sqrt(sqrt((int)h / a[i]) / 3) / 7;
  }
  long r = kernel(depth - 1, o, a, n, h);
  return r ^ (r >> 1) ^ depth;
}

int main(void) {
  volatile long depth = 10000, n = 8, result = kernel(depth, out, a, n, 1);
  return 0;
}
