// A search that leaves early, over memory of unknown length.
// fill: a=0..100, wanted=500..500
#include <stdint.h>

long kernel(const int32_t *a, int32_t wanted, long n) {
  for (long i = 0; i < n; i++)
    if (a[i] == wanted) return i;
  return -1;
}
