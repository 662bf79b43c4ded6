// Length left after dropping trailing bytes that are below a limit.
// fill: bytes=0..200, limit=201..201
#include <stdint.h>

long kernel(const uint8_t *bytes, uint8_t limit, long n) {
  while (n > 0 && bytes[n - 1] < limit) n--;
  return n;
}
