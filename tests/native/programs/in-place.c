// Element-wise loops that are called in place despite `restrict`, as libwebp calls its predictors.
#define KERNEL __attribute__((noinline)) void

KERNEL kernel_add(const unsigned *in, unsigned *restrict out, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] + 1;
}

KERNEL kernel_delta(const unsigned *in, unsigned *restrict out, int n) {
  unsigned old = 0;
  for (int i = 0; i < n; i++) {
    unsigned x = in[i];
    out[i] = x - old;
    old = x;
  }
}

KERNEL kernel_narrow(const unsigned *in, unsigned char *restrict out, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] >> 1;
}

KERNEL kernel_convert(const unsigned *in, float *out, int n) {
  for (int i = 0; i < n; i++) out[i] = (int)in[i] * 2.0f;
}

KERNEL kernel_swapped(const unsigned *in, unsigned *restrict out, int n) {
  for (int i = 0; i < n; i++) out[i ^ 1] = in[i ^ 1] * in[i ^ 1] * in[i ^ 1] / 7 * 3 + 1;
}

__attribute__((noinline)) int kernel_unique(const unsigned *in, unsigned *restrict out, int n) {
  int count = 0;
  unsigned old = -1;
  for (int i = 0; i < n; i++) {
    unsigned x = in[i];
    if (x != old) out[count++] = x;
    old = x;
  }
  return count;
}

__attribute__((noinline)) int kernel_changes(const unsigned *in, unsigned *restrict out, const int *step, int n) {
  int count = 1;
  for (int i = 1; i < n; i++)
    if (in[i] != in[i - 1] + step[i]) out[count++] = in[i];
  return count;
}

__attribute__((noinline)) int kernel_append(const unsigned *in, unsigned *restrict out, int count, int n) {
  for (int i = 0; i < n; i++)
    if (in[i] > 1600) out[count++] = in[i];
  return count;
}

int zeros[300];
unsigned data[300];
volatile unsigned *const each = data;

static void fill(void) {
  for (int i = 0; i < 300; i++) each[i] = i * i;
}

int main(void) {
  for (volatile int n = 1; n < 200; n++) {
    fill(), kernel_add(data, data, n);
    for (int i = 0; i < n; i++)
      if (each[i] != i * i + 1) return 1;
    fill(), kernel_add(data + 1, data, n);
    for (int i = 0; i < n; i++)
      if (each[i] != (i + 1) * (i + 1) + 1) return 2;
    fill(), kernel_delta(data, data, n);
    for (int i = 1; i < n; i++)
      if (each[i] != 2 * i - 1) return 3;
    fill(), kernel_narrow(data, (unsigned char *)data, n);
    for (int i = 0; i < n; i++)
      if (((volatile unsigned char *)data)[i] != (unsigned char)(i * i >> 1)) return 4;
    fill(), kernel_convert(data, (float *)data, n);
    for (int i = 0; i < n; i++)
      if (((volatile float *)data)[i] != i * i * 2.0f) return 5;
    fill(), kernel_swapped(data, data, n);
    for (int i = 0; i < n; i++) {
      unsigned x = (i ^ 1) * (i ^ 1);
      if (each[i ^ 1] != x * x * x / 7 * 3 + 1) return 6;
    }
    for (int i = 0; i < 300; i++) each[i] = i - (i == 2);
    if (kernel_unique(data, data, n) != n - (n > 2)) return 7;
    for (int i = 0; i < 300; i++) each[i] = i - (i == 2);
    if (kernel_changes(data, data, zeros, n) != n - (n > 2)) return 8;
    fill(), kernel_append(data, data, 41, n);
    for (int i = 41; i < n; i++)
      if (each[i] != i * i) return 9;
  }
  return 0;
}
