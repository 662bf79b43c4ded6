// Integer division through doubles raises neither the invalid nor the divide-by-zero exception.
#include <fenv.h>
#define KERNEL __attribute__((noinline)) void

KERNEL kernel_unsigned(unsigned *restrict out, const unsigned *restrict a, const unsigned *restrict b, long n) {
  for (long i = 0; i < n; i++) out[i] = a[i] / b[i];
}

KERNEL kernel_guarded(int *restrict out, const int *restrict b, long n) {
  for (long i = 0; i < n; i++) out[i] = b[i] > 0 ? 1000 / b[i] : 0;
}

unsigned out[64], a[64], b[64];

int main(void) {
  volatile long n = 64;
  for (volatile int i = 0; i < 64; i++) a[i] = 0xfffffff0u + i % 16, b[i] = 1 + i % 3;
  feclearexcept(FE_ALL_EXCEPT);
  kernel_unsigned(out, a, b, n);
  for (volatile int i = 0; i < 64; i++)
    if (out[i] != a[i] / b[i]) return 1;
  for (volatile int i = 0; i < 64; i++) b[i] = i % 3;
  kernel_guarded((int *)out, (int *)b, n);
  for (volatile int i = 0; i < 64; i++)
    if (out[i] != (b[i] ? 1000 / b[i] : 0)) return 2;
  return fetestexcept(FE_INVALID | FE_DIVBYZERO) ? 3 : 0;
}
