/* Activations and arithmetic. */
#ifndef LEAT_KERNELS_CPU_FLOAT32_ELEMENTWISE_H
#define LEAT_KERNELS_CPU_FLOAT32_ELEMENTWISE_H

#include "kernels/cpu/activation.h"

static void activate(const leat_activation *activation, const float *x, float *y, size_t count) {
    activate_patch(*activation, &(patch){x, y, 1, count, 0});
}

INLINE vec combined(leat_arithmetic operation, vec a, vec b) {
    switch (operation) {
    case LEAT_ADD:
        return a + b;
    case LEAT_SUB:
        return a - b;
    case LEAT_MUL:
        return a * b;
    case LEAT_DIV:
        break;
    }
    return a / b;
}

INLINE void arithmetic_as(leat_arithmetic operation, const float *a, size_t a_step, const float *b,
                          size_t b_step, float *y, size_t count) {
    const vec first_a = vec_splat(*a), first_b = vec_splat(*b);
    FOR_EACH_VECTOR(i, lanes, count, {
        vec left = a_step ? vec_load(a + i, lanes) : first_a;
        vec right = b_step ? vec_load(b + i, lanes) : first_b;
        vec_store(y + i, combined(operation, left, right), lanes);
    });
}

static void arithmetic(leat_arithmetic operation, const float *a, size_t a_step, const float *b,
                       size_t b_step, float *y, size_t count) {
    if (count == 0)
        return;

    switch (operation) {
    case LEAT_ADD:
        arithmetic_as(LEAT_ADD, a, a_step, b, b_step, y, count);
        break;
    case LEAT_SUB:
        arithmetic_as(LEAT_SUB, a, a_step, b, b_step, y, count);
        break;
    case LEAT_MUL:
        arithmetic_as(LEAT_MUL, a, a_step, b, b_step, y, count);
        break;
    case LEAT_DIV:
        arithmetic_as(LEAT_DIV, a, a_step, b, b_step, y, count);
        break;
    }
}

#endif
