// Calls one function from several shared libraries, on the same arguments at the same addresses.
//
//   driver results FUNCTION INPUT LIBRARY...   writes the arguments after each call, and then its result
//   driver times FUNCTION INPUT LIBRARY...     prints the nanoseconds per call of each
//
// INPUT holds the bytes of all the arguments, one after another.

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "call.h"

enum { ROUNDS = 31, SAMPLE_NS = 200000, GUARD_BYTES = 1 << 20 };

static char *arguments[ARGUMENTS + 1], *originals[ARGUMENTS + 1];
static _Alignas(8) char result[8];

static void fail(const char *what, const char *why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

static void crashed(int signal) {
  static const char stray[] = "the function crashed; `--size` and `--fill` describe the arguments that it needs\n";
  static const char illegal[] = "the function trapped, or uses instructions that this processor lacks\n";
  static const char aborted[] = "the function panicked or aborted; `--size` and `--fill` describe the arguments that it needs\n";
  const char *message = signal == SIGILL ? illegal : signal == SIGABRT ? aborted : stray;
  (void)!write(STDERR_FILENO, message, strlen(message));
  _exit(1);
}

// Each argument lies between guards, so a function that runs far off an array crashes instead of being timed.
// They start at different offsets in a page, lest the processor mistake one array's stores for another's.
static void load_arguments(const char *path) {
  FILE *input = fopen(path, "rb");
  if (!input) fail(path, "cannot open");
  for (int i = 0; i < ARGUMENTS; i++) {
    size_t offset = i * 1088 % 4096, length = offset + sizes[i] + 1;
    char *region = mmap(NULL, length + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    originals[i] = malloc(sizes[i] + 1);
    if (region == MAP_FAILED || !originals[i] || mprotect(region + GUARD_BYTES, length, PROT_READ | PROT_WRITE))
      fail(path, "out of memory");
    arguments[i] = region + GUARD_BYTES + offset;
    if (fread(originals[i], 1, sizes[i], input) != sizes[i]) fail(path, "too short");
  }
  fclose(input);
}

static void reset_arguments(void) {
  for (int i = 0; i < ARGUMENTS; i++) memcpy(arguments[i], originals[i], sizes[i]);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static double sample(void *function, long calls) {
  reset_arguments();
  CALL(function);  // Brings the arrays back into the cache.
  double start = now();
  for (long call = 0; call < calls; call++) CALL(function);
  return (now() - start) / calls;
}

// The builds take turns and each keeps its fastest sample, so that other load on the machine favours none.
static void print_times(FILE *out, void **functions, int count) {
  long calls[count];
  double fastest[count];
  for (int i = 0; i < count; i++)
    for (calls[i] = 1;; calls[i] *= 2) {
      double first = sample(functions[i], calls[i]), second = sample(functions[i], calls[i]);
      fastest[i] = first < second ? first : second;
      if (fastest[i] * calls[i] >= SAMPLE_NS) break;
    }
  for (int round = 0; round < ROUNDS; round++)
    for (int i = 0; i < count; i++) {
      double time = sample(functions[i], calls[i]);
      if (time < fastest[i]) fastest[i] = time;
    }
  for (int i = 0; i < count; i++) fprintf(out, "%f\n", fastest[i]);
}

static void write_results(FILE *out, void **functions, int count) {
  for (int i = 0; i < count; i++) {
    reset_arguments();
    CALL(functions[i]);
    for (int j = 0; j < ARGUMENTS; j++) fwrite(arguments[j], 1, sizes[j], out);
    fwrite(result, 1, RESULT_BYTES, out);
  }
}

int main(int argc, char **argv) {
  if (argc < 5) fail("usage", "driver results|times FUNCTION INPUT LIBRARY...");
  // Whatever the function prints must not mix with the answer.
  FILE *out = fdopen(dup(STDOUT_FILENO), "wb");
  dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);

  int count = argc - 4;
  void *functions[count];
  for (int i = 0; i < count; i++) {
    void *library = dlopen(argv[4 + i], RTLD_LAZY | RTLD_LOCAL);
    if (!library) fail("cannot load a build", dlerror());
    functions[i] = dlsym(library, argv[2]);
    if (!functions[i]) fail(argv[2], "is not exported: in C it must not be static, and in Rust it must be no_mangle");
  }
  load_arguments(argv[3]);
  const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  for (int i = 0; i < 5; i++) signal(signals[i], crashed);
  (strcmp(argv[1], "times") == 0 ? print_times : write_results)(out, functions, count);
  return fclose(out) != 0;
}
