#include "tests/support/test.h"

#include <string.h>

_Thread_local leat_error test_error;

void test_expect(leat_status actual, leat_status expected, const char *words, const char *file,
                 int line) {
    const char *message = actual == LEAT_OK ? "" : test_error.message;
    if (actual == expected && strstr(message, words))
        return;
    print_error("got status %d \"%s\"; expected status %d \"%s\"\n", actual, message, expected,
                words);
    _fail(file, line);
}

/* SplitMix64. */
uint64_t test_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

size_t test_random_below(uint64_t *state, size_t bound) {
    return (size_t)(test_random(state) % bound);
}

float test_random_float(uint64_t *state) {
    return (float)(test_random(state) >> 40) * 0x1p-23F - 1;
}
