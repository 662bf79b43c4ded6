// Largest float by compare and select, with no fast-math.

float kernel(const float *weight, long n) {
  float heaviest = -2;
  for (long i = 0; i < n; i++) heaviest = weight[i] > heaviest ? weight[i] : heaviest;
  return heaviest;
}
