// The inner loop of a five-point stencil on rows of a flat grid.
// size: out=3*(n+2), in=3*(n+2)
// bench: 1000

void kernel(float *out, const float *in, int n) {
  int width = n + 2;
  for (int x = 1; x <= n; x++)
    out[width + x] = 0.25f * (in[x] + in[2 * width + x] + in[width + x - 1] + in[width + x + 1]);
}
