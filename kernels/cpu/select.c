/* Choosing the table of kernels at run time. */
#include "base/error.h"
#include "base/sizes.h"
#include "kernels/cpu/tables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    /* Small for a server: blocks that are too small cost less than blocks that are too large. */
    ASSUMED_L2_BYTES = 512 * 1024
};

/* What LEAT_ISA may say, widest first. A word allows its own set and those after it, so one
 * setting serves a fleet of mixed machines. */
static const char *const SET_NAMES[] = {"avx512", "avx2", "neon", "portable"};

#if defined(__x86_64__)

static const leat_cpu *const TABLES[] = {&leat_cpu_avx512, &leat_cpu_avx2, &leat_cpu_portable};

/* The compiler's test also asks whether the system saves the registers. */
static size_t best_table(void) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 2;
    return __builtin_cpu_supports("avx512f") ? 0 : 1;
}

static const leat_byte_kernels *const BYTE_TABLES[] = {&leat_bytes_avx512, &leat_bytes_avx2,
                                                       &leat_bytes_portable};

/* What the AVX-512 kernels on integers and bfloat16 need to move small elements. */
static bool has_small_lanes(void) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

static bool has_vnni(void) {
    return __builtin_cpu_supports("avx512vnni") && has_small_lanes();
}

static size_t best_byte_table(void) {
    size_t best = best_table();
    return best == 0 && !has_vnni() ? 1 : best;
}

/* These start one multiplication of integers in a cycle, and two of floats. */
static bool has_one_integer_multiplier(void) {
    return __builtin_cpu_is("haswell") || __builtin_cpu_is("broadwell") ||
           __builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h");
}

static const leat_product_kernels *const INT16_TABLES[] = {
    &leat_int16_avx512_crossed, &leat_int16_avx512, &leat_int16_avx2, &leat_int16_portable};

static size_t first_int16_table(void) {
    size_t of_bytes = best_byte_table();
    return of_bytes == 0 ? 0 : of_bytes + 1;
}

/* Without VNNI, AVX-512's float32 is faster than AVX2's int16. With it, AMD's cores have two vector
 * adders beside their two multipliers, and Intel's have none. */
static const leat_product_kernels *native_int16(const leat_cpu *cpu) {
    if (strcmp(cpu->name, "avx512") != 0)
        return has_one_integer_multiplier() ? NULL : &leat_int16_avx2;
    if (!has_vnni())
        return NULL;
    return __builtin_cpu_is("amd") ? &leat_int16_avx512_crossed : &leat_int16_avx512;
}

static const leat_product_kernels *native_bf16(const leat_cpu *cpu) {
    bool has = strcmp(cpu->name, "avx512") == 0 && __builtin_cpu_supports("avx512bf16") &&
               has_small_lanes();
    return has ? &leat_bf16_avx512 : NULL;
}

#else

static const leat_cpu *const TABLES[] = {
#if defined(__aarch64__)
    &leat_cpu_neon,
#endif
    &leat_cpu_portable};

static size_t best_table(void) {
    return 0;
}

static const leat_byte_kernels *const BYTE_TABLES[] = {
#if defined(__aarch64__)
    &leat_bytes_neon,
#endif
    &leat_bytes_portable};

static size_t best_byte_table(void) {
#if defined(__aarch64__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? 0 : 1;
#else
    return 0;
#endif
}

static const leat_product_kernels *const INT16_TABLES[] = {&leat_int16_portable};

static size_t first_int16_table(void) {
    return 0;
}

/* NEON multiplies no more pairs of int16 in an instruction than of floats. */
static const leat_product_kernels *native_int16(const leat_cpu *cpu) {
    (void)cpu;
    return NULL;
}

static const leat_product_kernels *native_bf16(const leat_cpu *cpu) {
    (void)cpu;
    return NULL;
}

#endif

const leat_cpu *leat_cpu_available(size_t index) {
    size_t best = best_table();
    return index < LEAT_COUNT_OF(TABLES) - best ? TABLES[best + index] : NULL;
}

const leat_byte_kernels *leat_bytes_available(size_t index) {
    size_t best = best_byte_table();
    return index < LEAT_COUNT_OF(BYTE_TABLES) - best ? BYTE_TABLES[best + index] : NULL;
}

static bool is_portable(const leat_cpu *cpu) {
    return strcmp(cpu->name, leat_cpu_portable.name) == 0;
}

const leat_product_kernels *leat_int16_available(size_t index) {
    size_t first = first_int16_table();
    return index < LEAT_COUNT_OF(INT16_TABLES) - first ? INT16_TABLES[first + index] : NULL;
}

const leat_product_kernels *leat_bf16_available(const leat_cpu *cpu) {
    return is_portable(cpu) ? &leat_bf16_portable : native_bf16(cpu);
}

/* The count of SET_NAMES for a word that is not one of them. */
static size_t place_of(const char *name) {
    size_t place = 0;
    while (place < LEAT_COUNT_OF(SET_NAMES) && strcmp(name, SET_NAMES[place]) != 0)
        place++;
    return place;
}

leat_status leat_cpu_select(size_t l2_bytes, leat_cpu *cpu, leat_error *error) {
    const char *word = getenv("LEAT_ISA");
    size_t cap = word && *word ? place_of(word) : 0;
    if (cap == LEAT_COUNT_OF(SET_NAMES))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "LEAT_ISA is \"%s\"; expected portable, avx2, avx512 or neon", word);

    size_t index = best_table();
    while (index + 1 < LEAT_COUNT_OF(TABLES) && place_of(TABLES[index]->name) < cap)
        index++;

    size_t byte_index = best_byte_table();
    while (byte_index + 1 < LEAT_COUNT_OF(BYTE_TABLES) &&
           place_of(BYTE_TABLES[byte_index]->name) < cap)
        byte_index++;

    *cpu = *TABLES[index];
    cpu->bytes = BYTE_TABLES[byte_index];

    /* Emulation is slower than float32, so it is only for those who ask for it by name. */
    if (!is_portable(cpu) || cap == place_of(cpu->name)) {
        cpu->int16 = is_portable(cpu) ? &leat_int16_portable : native_int16(cpu);
        cpu->bf16 = leat_bf16_available(cpu);
    }
    cpu->l2_bytes = l2_bytes ? l2_bytes : ASSUMED_L2_BYTES;
    return LEAT_OK;
}
