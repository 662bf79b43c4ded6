// A simple loop beside one that may throw, in a function with a destructor to run and a handler.
void may_throw(int);

struct Guard {
    ~Guard();
};

extern "C" int scale(int *out, const int *in, long n) {
    Guard guard;
    try {
        for (long i = 0; i < n; i++) may_throw(in[i]);
        for (long i = 0; i < n; i++) out[i] = 3 * in[i];
        may_throw(0);
    } catch (int code) {
        return code;
    }
    return 0;
}
