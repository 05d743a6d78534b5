/* The sizes by which tensors are kept. None of them changes a result. */
#ifndef LEAT_DEVICES_TUNING_H
#define LEAT_DEVICES_TUNING_H

enum {
    /* A tensor of this size gives its pages back to the system when it is freed. Lower, and more
     * outputs are faulted in anew; higher, and those of varied sizes leave resident holes in the
     * heap. */
    LEAT_RETURNED_TENSOR_BYTES = 2 << 20,

    /* The cached blocks of a device that an allocation looks at. Lower reserves more memory;
     * higher holds the lock for longer. */
    LEAT_SEARCHED_BLOCKS = 64,

    /* The pinned memory that a queue starts with. Lower, and small copies ask the driver for more
     * several times; higher, and idle frames hold more. */
    LEAT_FIRST_STAGE_BYTES = 64 << 10,
};

#endif
