// Counts words of about five letters: each inner search ends almost at once.
// fill: text=0..5
#include <stdint.h>
long kernel(const uint8_t *text, long n) {
    long longest = 0;
    for (long i = 0; i < n; i++) {
        long from = i;
        while (i < n && text[i]) i++;
        if (i - from > longest) longest = i - from;
    }
    return longest;
}
