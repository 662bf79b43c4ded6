// Prints, for each kernel and length, the result and a hash of the whole output array.
#include <stdint.h>
#include <stdio.h>

extern const struct {
    const char *name;
    long (*run)(void *, const void *, long);
} kernels[];

enum { LONGEST = 300, WORDS = 2 * LONGEST };

int main(void) {
    static uint32_t in[WORDS], out[WORDS];
    uint64_t state = 1;
    for (int k = 0; kernels[k].name; k++) {
        for (long n = 0; n <= LONGEST; n++) {
            for (int i = 0; i < WORDS; i++) {
                state = state * 6364136223846793005u + 1442695040888963407u;
                in[i] = state >> 32;
                out[i] = state >> 16;
            }
            long result = kernels[k].run(out, in, n);
            uint32_t hash = 0;
            for (int i = 0; i < WORDS; i++) hash = (hash ^ out[i]) * 16777619;
            printf("%s(%ld) = %ld, %08x\n", kernels[k].name, n, result, hash);
        }
    }
}
