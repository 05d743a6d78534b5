/* The product of int16 on any processor. It is slower than float32, and has the bytes of the rest.
 */
#include "kernels/cpu/vector_portable.h"

#include "kernels/cpu/words.h"

INLINE words low_halves(vec x) {
    return (words)((signed_words)((words)x << 16) >> 16);
}

INLINE words high_halves(vec x) {
    return (words)((signed_words)x >> 16);
}

INLINE vec vec_dot(vec a, vec b, vec sums) {
    return (vec)((words)sums + low_halves(a) * low_halves(b) + high_halves(a) * high_halves(b));
}

INLINE vec side_by_side(vec first, vec second);

#include "kernels/cpu/int16/plain.h"

#include "kernels/cpu/int16/kernels.h"

INLINE vec side_by_side(vec first, vec second) {
    return interleaved(vec_evens(first, second), vec_odds(first, second));
}

const leat_product_kernels leat_int16_portable = INT16_KERNELS("portable");
