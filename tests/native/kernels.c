// One loop from each family. Every kernel takes two arrays of at least 2n words, which main.c fills and sums up.
#include <stdint.h>

#define KERNEL(name, Out, In) static long name(Out *restrict out, const In *restrict in, long n)

KERNEL(recurrence, uint32_t, uint32_t) {
    uint32_t old = 7, older = 9;
    for (long i = 0; i < n; i++) {
        out[i] = 3 * old - older;
        older = old;
        old = in[i];
    }
    return older;
}

static long overlapping(uint32_t *out, const uint32_t *in, long n) {
    const uint32_t *from = n % 2 ? in : out + n % 5;
    uint32_t *to = out + n % 7;
    for (long i = 0; i < n; i++) to[i] = from[i] * 5 + 1;
    return 0;
}

KERNEL(guarded_division, int32_t, int32_t) {
    for (long i = 0; i < n; i++)
        if (in[i] % 4) out[i] = 1000 / (in[i] % 4);
    return 0;
}

KERNEL(absolute_differences, uint8_t, uint8_t) {
    int sum = 0;
    for (long i = 0; i < n; i++) sum += __builtin_abs(out[i] - in[i]);
    return sum;
}

KERNEL(ordered_sum, float, int16_t) {
    float sum = 0;
    for (long i = 0; i < n; i++) sum += in[i] / 3.0f;
    *out = sum;
    return 0;
}

KERNEL(interleaved, uint8_t, uint8_t) {
    for (long i = 0; i < n; i++) out[i] = (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8;
    return 0;
}

KERNEL(prefix_sum, uint32_t, uint32_t) {
    uint32_t sum = 0;
    for (long i = 0; i < n; i++) out[i] = sum += in[i];
    return sum;
}

KERNEL(hash, void, uint8_t) {
    uint32_t hash = 5381;
    for (long i = 0; i < n; i++) hash = 33 * hash + in[i];
    return hash;
}

KERNEL(argmax, void, int8_t) {
    long where = -1;
    int best = -100;
    for (long i = 0; i < n; i++)
        if (in[i] > best) best = in[i], where = i;
    return where;
}

KERNEL(filter, int32_t, int32_t) {
    long count = 0;
    for (long i = 0; i < n; i++)
        if (in[i] > 0) out[count++] = in[i];
    return count;
}

KERNEL(search, void, uint8_t) {
    for (long i = 0; i < n; i++)
        if (in[i] < 5) return i;
    return -1;
}

#define ENTRY(name) {#name, (long (*)(void *, const void *, long))name}

const struct {
    const char *name;
    long (*run)(void *, const void *, long);
} kernels[] = {
    ENTRY(recurrence), ENTRY(overlapping), ENTRY(guarded_division), ENTRY(absolute_differences),
    ENTRY(ordered_sum), ENTRY(interleaved), ENTRY(prefix_sum), ENTRY(hash),
    ENTRY(argmax), ENTRY(filter), ENTRY(search), {0},
};
