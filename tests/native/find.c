// A search that small_object.c inlines after it has been vectorized.
__attribute__((always_inline)) long find(const int *items, int wanted, long limit) {
    for (long i = 0; i < limit; i++)
        if (items[i] == wanted) return i;
    return -1;
}
