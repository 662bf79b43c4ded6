// Times small loops, and prints a line for each: its class, the cycles that one operation takes in a stream of
// independent ones, and, where it can be measured, the cycles that one takes in a chain.
//
// BYTES is the width of a vector. An empty `asm` keeps each operation from being combined with the next, or removed.
#include <stdio.h>
#include <time.h>

#ifdef __x86_64__
#include <immintrin.h>
#define VECTOR "+v"
#else
#define VECTOR "+w"
#endif
#define SCALAR "+r"
#define KEEP(kind, x) __asm__ volatile("" : kind(x))

enum { LANES = BYTES / 4, COPIES = 12, PASSES = 4000, SAMPLES = 200 };
typedef int ints __attribute__((vector_size(BYTES)));
typedef float floats __attribute__((vector_size(BYTES)));

static _Alignas(4096) int memory[COPIES * 16 + 64];
static void *cell = &cell;

#define AT(type, copy) (*(volatile type *)(base + copy * LANES))

// A loop in which `next` gives `x` its next value. It may read `k`, which is one, `base` and `copy`.
#define LOOP(name, type, kind, start, slot, next)                 \
  static __attribute__((noinline)) void name(void) {              \
    type all[COPIES], k = (type){0} + 1;                          \
    int *base = memory;                                           \
    KEEP(kind, k);                                                \
    KEEP(SCALAR, base);                                           \
    _Pragma("unroll") for (int copy = 0; copy < COPIES; copy++) { \
      all[copy] = start;                                          \
      KEEP(kind, all[copy]);                                      \
    }                                                             \
    _Pragma("nounroll") for (int pass = 0; pass < PASSES; pass++) \
      _Pragma("unroll") for (int copy = 0; copy < COPIES; copy++) { \
        type x = all[slot];                                       \
        next;                                                     \
        KEEP(kind, x);                                            \
        all[slot] = x;                                            \
      }                                                           \
  }
#define STREAM(name, type, kind, start, next) LOOP(name##_stream, type, kind, start, copy, next)
#define CHAIN(name, type, kind, start, next) LOOP(name##_chain, type, kind, start, 0, next)
#define BOTH(...) STREAM(__VA_ARGS__) CHAIN(__VA_ARGS__)

#define FOUR(n) n + 1, n, n + 3, n + 2
#if BYTES == 16
#define NEAR FOUR(0)
#define FAR FOUR(0)
#elif BYTES == 32
#define NEAR FOUR(0), FOUR(4)
#define FAR 7, 0, 1, 2, 3, 4, 5, 6
#else
#define NEAR FOUR(0), FOUR(4), FOUR(8), FOUR(12)
#define FAR 15, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14
#endif

BOTH(alu, long, SCALAR, 1, x += k)
BOTH(multiply, long, SCALAR, 1, x *= k)
BOTH(divide, unsigned, SCALAR, 100000, x /= k)
STREAM(load, int, SCALAR, 0, x = AT(int, copy))
CHAIN(load, long, SCALAR, (long)&cell, x = *(volatile long *)x)
STREAM(store, int, SCALAR, 0, ((volatile int *)base)[copy] = x)
// Zeroing a register takes a slot and no unit. So does a `nop`, but Zen 4 fuses those in pairs.
#ifdef __x86_64__
STREAM(issue, long, SCALAR, 0, __asm__ volatile(".rept 4\nxor %k0, %k0\n.endr" : SCALAR(x) : : "cc"))
#else
STREAM(issue, long, SCALAR, 0, __asm__ volatile("nop\nnop\nnop\nnop"))
#endif
BOTH(vector_alu, ints, VECTOR, k, x += k)
BOTH(vector_multiply, ints, VECTOR, k, x *= k)
BOTH(shuffle, ints, VECTOR, k, x = __builtin_shufflevector(x, x, NEAR))
BOTH(cross_shuffle, ints, VECTOR, k, x = __builtin_shufflevector(x, x, FAR))
STREAM(transfer, ints, VECTOR, k, int lane = x[1]; KEEP(SCALAR, lane))
BOTH(float_add, floats, VECTOR, k, x += k)
BOTH(float_multiply, floats, VECTOR, k, x *= k)
BOTH(float_divide, floats, VECTOR, k * 3.7f, x /= k)
STREAM(vector_load, ints, VECTOR, k, x = AT(ints, copy))
STREAM(vector_store, ints, VECTOR, k, AT(ints, copy) = x)
CHAIN(forwarding_stall, ints, VECTOR, k, AT(ints, 0) = x; AT(int, 0) = 0; x = AT(ints, 0))

#define PLACE (base + copy * LANES)
#define TOUCH __asm__ volatile("" ::: "memory")
#ifdef __AVX512VL__
#if BYTES == 64
#define WIDE(name) _mm512_##name
#define GATHER _mm512_mask_i32gather_epi32
#else
#define WIDE(name) _mm256_##name
#define GATHER _mm256_mmask_i32gather_epi32
#endif
#define HALF ({ __mmask16 mask = 0x5555; __asm__("" : "+k"(mask)); mask; })
#define ALL ({ __mmask16 mask = -1; __asm__("" : "+k"(mask)); mask; })
#define SPREAD ({ ints indices = {NEAR}; indices *= 3; __asm__("" : "+v"(indices)); indices; })
STREAM(masked_load, ints, VECTOR, k, x = WIDE(maskz_loadu_epi32)(HALF, PLACE); TOUCH)
STREAM(masked_store, ints, VECTOR, k, WIDE(mask_storeu_epi32)(PLACE, HALF, x); TOUCH)
STREAM(gather_lane, ints, VECTOR, k, x = GATHER(k, ALL, SPREAD, PLACE, 4); TOUCH)
STREAM(scatter_lane, ints, VECTOR, k, WIDE(mask_i32scatter_epi32)(PLACE, ALL, SPREAD, x, 4); TOUCH)
STREAM(compress_store, ints, VECTOR, k, WIDE(mask_compressstoreu_epi32)(PLACE, HALF, x); TOUCH)
#elif defined __AVX2__
#define HALF ({ ints mask = {-1, 0, -1, 0, -1, 0, -1, 0}; __asm__("" : "+x"(mask)); mask; })
#define SPREAD ({ ints indices = {NEAR}; indices *= 3; __asm__("" : "+x"(indices)); indices; })
STREAM(masked_load, ints, VECTOR, k, x = _mm256_maskload_epi32(PLACE, HALF); TOUCH)
STREAM(masked_store, ints, VECTOR, k, _mm256_maskstore_epi32(PLACE, HALF, x); TOUCH)
STREAM(gather_lane, ints, VECTOR, k, x = _mm256_i32gather_epi32(PLACE, SPREAD, 4); TOUCH)
#endif

static double seconds(void (*loop)(void)) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  loop();
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec) * 1e-9;
}

// An addition takes one cycle. Its chain is timed in turns with the loop, since the clock's rate changes with the work.
static double cycles(void (*loop)(void)) {
  double fastest = 1e9, cycle = 1e9;
  for (int sample = 0; sample < SAMPLES; sample++) {
    fastest = __builtin_fmin(fastest, seconds(loop));
    cycle = __builtin_fmin(cycle, seconds(alu_chain));
  }
  return fastest / cycle;
}

#define BUSY(key, name, count) printf("%s %f\n", key, cycles(name##_stream) / (count))
#define BUSY_AND_LATENCY(key, name) printf("%s %f %f\n", key, cycles(name##_stream), cycles(name##_chain))

int main(void) {
#ifndef ONLY_VECTORS
  BUSY("issue", issue, 4);
  BUSY_AND_LATENCY("alu", alu);
  BUSY_AND_LATENCY("multiply", multiply);
  BUSY_AND_LATENCY("divide", divide);
  BUSY_AND_LATENCY("load", load);
  BUSY("store", store, 1);
  BUSY("transfer", transfer, 1);
#endif
  BUSY_AND_LATENCY("vector-alu", vector_alu);
  BUSY_AND_LATENCY("vector-multiply", vector_multiply);
  BUSY_AND_LATENCY("shuffle", shuffle);
  BUSY_AND_LATENCY("cross-shuffle", cross_shuffle);
  BUSY_AND_LATENCY("float-add", float_add);
  BUSY_AND_LATENCY("float-multiply", float_multiply);
  BUSY_AND_LATENCY("float-divide", float_divide);
  BUSY("vector-load", vector_load, 1);
  BUSY("vector-store", vector_store, 1);
  double stall = cycles(forwarding_stall_chain);
  printf("forwarding-stall %f %f\n", stall, stall);
#ifdef __AVX2__
  BUSY("masked-load", masked_load, 1);
  BUSY("masked-store", masked_store, 1);
  BUSY("gather-lane", gather_lane, LANES);
#endif
#ifdef __AVX512VL__
  BUSY("scatter-lane", scatter_lane, LANES);
  BUSY("compress-store", compress_store, 1);
#endif
}
