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
  }
  return 0;
}
