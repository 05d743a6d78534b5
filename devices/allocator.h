/* An accelerator's memory. Drivers allocate slowly, and some wait for the device to free, so freed
 * blocks are cached. Any thread may call these. */
#ifndef LEAT_DEVICES_ALLOCATOR_H
#define LEAT_DEVICES_ALLOCATOR_H

#include <leat/device.h>

#include <limits.h>

enum {
    LEAT_DEVICE_ALIGNMENT = 256
};

typedef struct leat_block {
    leat_device *device;
    void *memory;          /* the back end's handle; NULL for no bytes */
    size_t size_bytes;     /* as asked for, rounded up */
    size_t reserved_bytes; /* under twice that */
    struct leat_block *next;
} leat_block;

typedef struct leat_gauge {
    size_t bytes, peak_bytes;
} leat_gauge;

/* Under its device's lock. */
typedef struct leat_allocator {
    leat_block *cached[sizeof(size_t) * CHAR_BIT]; /* by the highest bit of their size */
    leat_gauge allocated, reserved;
} leat_allocator;

/* If the driver refuses, this empties the cache and asks once more. */
leat_status leat_block_create(leat_device *device, size_t size_bytes, leat_block **block,
                              leat_error *error);

/* No queue may have work left on it. Accepts NULL. */
void leat_block_destroy(leat_block *block);

#endif
