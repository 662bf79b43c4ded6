// Byte arithmetic that C widens to int and that fits in 16 bits.
#include <stdint.h>

void kernel(uint8_t *dst, const uint8_t *src, uint8_t alpha, long n) {
  for (long i = 0; i < n; i++) dst[i] = (src[i] * alpha + dst[i] * (255 - alpha) + 128) >> 8;
}
