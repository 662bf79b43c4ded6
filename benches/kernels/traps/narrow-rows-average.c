// The rounded mean of two blocks whose width, 4 to 16, is known only at run time. Checks and set-up recur in every row.
// size: out=32*n, a=48*n, b=48*n
// fill: width=4..16, to=16..32, from=16..48
// benchfill: width=8..8
// bench: 16
#include <stdint.h>

void kernel(uint8_t *out, const uint8_t *a, const uint8_t *b, long to, long from, int width, long n) {
  for (long y = 0; y < n; y++, out += to, a += from, b += from)
    for (int x = 0; x < width; x++) out[x] = (a[x] + b[x] + 1) / 2;
}
