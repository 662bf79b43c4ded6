// A switch of 250 cases, of which an iteration runs only one.
// fill: op=0..249
#define ONE(k) case k: out[i] = (k) % 4 == 0 ? v * (7 * (k) + 3) : (k) % 4 == 1 ? v ^ (7 * (k) + 3) : (k) % 4 == 2 ? v + (7 * (k) + 3) : v | (7 * (k) + 3); break;
#define FIVE(k) ONE(k) ONE(k + 1) ONE(k + 2) ONE(k + 3) ONE(k + 4)
#define X25(k) FIVE(k) FIVE(k + 5) FIVE(k + 10) FIVE(k + 15) FIVE(k + 20)
#define X125(k) X25(k) X25(k + 25) X25(k + 50) X25(k + 75) X25(k + 100)
void kernel(const int *restrict op, const int *restrict in, int *restrict out, long n) {
  for (long i = 0; i < n; i++) {
    int v = in[i];
    switch (op[i]) { X125(0) X125(125) }
  }
}
