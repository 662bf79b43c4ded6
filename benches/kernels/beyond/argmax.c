// The first position of the largest value, under strict floating point.
#include <math.h>

long kernel(const float *a, long n) {
  float best = -INFINITY;
  long at = -1;
  for (long i = 0; i < n; i++)
    if (a[i] > best) best = a[i], at = i;
  return at;
}
