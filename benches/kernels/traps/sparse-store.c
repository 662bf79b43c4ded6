// A store to every seventh element.
// size: out=7*n
// bench: 800
void kernel(float *restrict out, const float *restrict in, long n) {
    for (long i = 0; i < n; i++)
        out[7 * i] = 2 * in[i];
}
