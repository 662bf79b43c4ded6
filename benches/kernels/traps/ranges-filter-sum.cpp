// Sums the squares of the odd elements, through views::filter and views::transform.
// flags: -std=c++20
#include <ranges>
#include <span>

extern "C" unsigned kernel(const unsigned *values, long n) {
  unsigned total = 0;
  auto odd = std::views::filter([](unsigned v) { return v & 1; });
  auto squared = std::views::transform([](unsigned v) { return v * v; });
  for (unsigned v : std::span(values, n) | odd | squared) total += v;
  return total;
}
