// A loop as safe languages emit it: a second, countable exit before each access.
// fill: slack=0..0
// size: in=n+40
#include <stdint.h>

int32_t kernel(int32_t *restrict out, const int32_t *restrict in, long slack, long n) {
  unsigned long length = n + slack < 0 ? 0 : n + slack;
  for (long i = 0; i < n; i++) {
    out[i] = 1;
    if ((unsigned long)i >= length) return -1;
    out[i] += in[i] * 5;
  }
  return 0;
}
