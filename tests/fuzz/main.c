/* libFuzzer's entry points. LEAT_FUZZ_TARGET names the target. */
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/targets.h"

#include "base/sizes.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TIMEOUT_SECONDS 0.1

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static fuzz_fn *target;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    const char *name = getenv("LEAT_FUZZ_TARGET");
    target = name ? fuzz_find(name) : NULL;
    fuzz_require(target != NULL, "LEAT_FUZZ_TARGET names a target");

    /* Held for good, since making a pool takes longer than most files. */
    static leat_pool *shared_pool;
    setenv("LEAT_THREADS", "1", false);
    fuzz_require(leat_pool_create(NULL, &shared_pool, NULL) == LEAT_OK, "a pool can be made");
    fuzz_timeout_seconds = TIMEOUT_SECONDS;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    leat_error error;
    fuzz_call(target, (leat_bytes){data, size}, &error);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    if ((target != fuzz_onnx && target != fuzz_config) || rand_r(&seed) % 8 == 0)
        return LLVMFuzzerMutate(data, size, capacity);

    leat_text changed = {0};
    if (target == fuzz_onnx)
        fuzz_mutate_message((leat_bytes){data, size}, &seed, &changed);
    else if (!fuzz_try_mutate_json((leat_bytes){data, size}, &seed, &changed))
        return LLVMFuzzerMutate(data, size, capacity);
    if (changed.length > 0 && changed.length <= capacity)
        memcpy(data, changed.chars, size = changed.length);
    free(changed.chars);
    return size;
}

/* ---- Mapped files. ASan would let a reader run on to the end of their last page. ---- */

__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;

static size_t tail_bytes(size_t size_bytes) {
    return leat_round_up(size_bytes, (size_t)sysconf(_SC_PAGESIZE)) - size_bytes;
}

void *__wrap_mmap(void *address, size_t size_bytes, int protection, int flags, int descriptor,
                  off_t offset) {
    char *bytes = __real_mmap(address, size_bytes, protection, flags, descriptor, offset);
    if (bytes != MAP_FAILED)
        __asan_poison_memory_region(bytes + size_bytes, tail_bytes(size_bytes));
    return bytes;
}

int __wrap_munmap(void *address, size_t size_bytes) {
    __asan_unpoison_memory_region((char *)address + size_bytes, tail_bytes(size_bytes));
    return __real_munmap(address, size_bytes);
}
