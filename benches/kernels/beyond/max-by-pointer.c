// Largest integer, found by carrying a pointer to it.

int kernel(const int *items, long n) {
  const int *top = items;
  for (const int *p = items + 1; p != items + n; p++) top = *p >= *top ? p : top;
  return *top;
}
