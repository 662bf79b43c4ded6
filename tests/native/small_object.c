// Once `find` is inlined, its vector load is larger than the array, and must not make the stores look dead.
void *malloc(__SIZE_TYPE__);
int printf(const char *, ...);
long find(const int *items, int wanted, long limit);

volatile long limit = 1000;

int main(void) {
    for (volatile int wanted = 1; wanted <= 3; wanted++) {
        int *heap = malloc(12), stack[3] = {3, 2, 1};
        heap[0] = 1, heap[1] = 2, heap[2] = 3;
        printf("%ld %ld\n", find(heap, wanted, limit), find(stack, wanted, limit));
    }
}
