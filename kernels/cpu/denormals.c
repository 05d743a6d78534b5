/* Flushing denormals, which cost some processors over a hundred cycles an operation. */
#include "kernels/cpu/cpu.h"

#if defined(__x86_64__)

#include <xmmintrin.h>

/* MXCSR's bits for results and for operands. */
static const unsigned long FLUSH_BITS = 1UL << 15 | 1UL << 6;

static unsigned long read_control(void) {
    return _mm_getcsr();
}

static void write_control(unsigned long control) {
    _mm_setcsr((unsigned)control);
}

#elif defined(__aarch64__)

/* FPCR's bit for both. */
static const unsigned long FLUSH_BITS = 1UL << 24;

static unsigned long read_control(void) {
    unsigned long control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}

static void write_control(unsigned long control) {
    __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory");
}

#else

/* Other processors keep their denormals. */
static const unsigned long FLUSH_BITS = 0;

static unsigned long read_control(void) {
    return 0;
}

static void write_control(unsigned long control) {
    (void)control;
}

#endif

unsigned long leat_flush_denormals(void) {
    unsigned long state = read_control();
    write_control(state | FLUSH_BITS);
    return state;
}

void leat_restore_denormals(unsigned long state) {
    write_control(state);
}
