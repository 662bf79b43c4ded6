// A gather and a scatter around one multiplication.
// fill: at=0..n-1
void kernel(float *restrict out, const float *restrict in, const float *restrict scale, const int *restrict at, long n) {
    for (long i = 0; i < n; i++)
        out[at[i]] = in[at[i]] * scale[i];
}
