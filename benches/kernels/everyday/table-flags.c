// Ors together the class bits of every byte.
// size: classes=256
#include <stdint.h>

uint8_t kernel(const uint8_t *text, const uint8_t *classes, long n) {
  uint8_t seen = 0;
  for (long i = 0; i < n; i++) seen |= classes[text[i]];
  return seen;
}
