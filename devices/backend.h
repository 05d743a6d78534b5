/* The one interface that the host, OpenCL and CUDA all fill. Only this layer calls it. */
#ifndef LEAT_DEVICES_BACKEND_H
#define LEAT_DEVICES_BACKEND_H

#include "base/text.h"
#include "devices/launch.h"

enum {
    LEAT_MOST_DEVICES = 64 /* of one back end */
};

/* A place in a device's memory. OpenCL's handles allow no arithmetic, so the offset is apart. */
typedef struct leat_address {
    void *memory;
    size_t offset;
} leat_address;

/* Told that a queue's work so far has ended, on any thread, where it must not call the device.
 * `failure` is NULL if all went well. */
typedef struct leat_notice {
    void (*function)(struct leat_notice *notice, const char *failure);
} leat_notice;

typedef struct leat_device_facts {
    void *context; /* the back end's own, for the calls below */
    leat_phrase description;
    size_t total_bytes;
    size_t largest_block_bytes; /* that it allocates at once; 0 for no such limit */
} leat_device_facts;

/* After `open`, any thread may call these. Memory that is refused gives LEAT_OUT_OF_MEMORY. */
typedef struct leat_backend {
    const char *name;

    /* Once: loads the driver. It fails if there is no device, and counts LEAT_MOST_DEVICES at most.
     */
    leat_status (*start)(size_t *device_count, leat_error *error);
    leat_status (*open)(size_t index, leat_device_facts *facts, leat_error *error);

    /* The host has none of these four: its memory is the heap, and its kernels are operators. */
    leat_status (*allocate)(void *context, size_t size_bytes, void **memory, leat_error *error);
    void (*deallocate)(void *context, void *memory);
    leat_status (*compile)(void *context, const char *source, void **kernel, leat_error *error);
    leat_status (*launch)(void *context, void *queue, void *kernel, const leat_launch *launch,
                          leat_error *error);

    /* A queue does its work in order, after the call has returned. No size is 0. */
    leat_status (*create_queue)(void *context, void **queue, leat_error *error);
    void (*destroy_queue)(void *context, void *queue);
    leat_status (*upload)(void *context, void *queue, leat_address to, const void *from,
                          size_t size_bytes, leat_error *error);
    leat_status (*download)(void *context, void *queue, void *to, leat_address from,
                            size_t size_bytes, leat_error *error);
    leat_status (*notify)(void *context, void *queue, leat_notice *notice, leat_error *error);

    /* If it fails, earlier notices may be still to come. */
    leat_status (*finish)(void *context, void *queue, leat_error *error);

    /* OpenCL has neither. Where `pins_pages`, any pinned pages may be unpinned; otherwise ranges
     * must not overlap, and are unpinned whole. */
    leat_status (*pin)(void *context, void *start, size_t size_bytes, leat_error *error);
    void (*unpin)(void *context, void *start, size_t size_bytes);
    bool pins_pages;
    bool waits_unless_pinned; /* a copy with other memory holds its caller */
} leat_backend;

extern const leat_backend leat_host_backend, leat_opencl_backend, leat_cuda_backend;

#endif
