/* The axes of attention's queries, keys and values once their heads are apart, and of its caches.
 * The names are short, so no header includes this. */
#ifndef LEAT_KERNELS_OPS_ATTENTION_AXES_H
#define LEAT_KERNELS_OPS_ATTENTION_AXES_H

enum {
    BATCH,
    HEADS,
    LENGTH,
    DEPTH,
    RANK
};

#endif
