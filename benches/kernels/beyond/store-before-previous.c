// The recurrence is stored before its next value is loaded, so a store has to sink.

float kernel(float *out, const float *in, float held, long n) {
  for (long i = 0; i < n; i++) {
    out[i] = held * held + 1;
    held = in[i] * 0.5f;
  }
  return held;
}
