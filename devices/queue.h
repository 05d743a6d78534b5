/* A device's work, done in order while the caller goes on. Queues overlap each other. Any thread
 * may add to one; the memory that it names is borrowed until a notice or a finish has come after
 * it. */
#ifndef LEAT_DEVICES_QUEUE_H
#define LEAT_DEVICES_QUEUE_H

#include "devices/bounce.h"

/* A zeroed one may be deinitialised. */
typedef struct leat_queue {
    leat_device *device;
    void *handle;
    leat_bounce *bounce; /* or NULL */
} leat_queue;

/* For a caller that waits for the work anyway, and so may be held while it adds some. */
leat_status leat_queue_init(leat_queue *queue, leat_device *device, leat_error *error);

/* For workers: adding work never waits for the device. An upload's bytes must be ready when it is
 * added, and the memory that copies pass through is kept until a rewind. */
leat_status leat_queue_init_staged(leat_queue *queue, leat_device *device, leat_error *error);

/* It must have no work left. */
void leat_queue_rewind(const leat_queue *queue);

/* It must have no work left. */
void leat_queue_deinit(leat_queue *queue);

leat_status leat_queue_upload(const leat_queue *queue, leat_address to, const void *from,
                              size_t size_bytes, leat_error *error);
leat_status leat_queue_download(const leat_queue *queue, void *to, leat_address from,
                                size_t size_bytes, leat_error *error);
leat_status leat_queue_launch(const leat_queue *queue, void *kernel, const leat_launch *launch,
                              leat_error *error);

/* The notice is told once if this succeeds, and otherwise never. */
leat_status leat_queue_notify(const leat_queue *queue, leat_notice *notice, leat_error *error);

/* Waits for the work so far, whatever `status` is: that of adding it, which goes before any failure
 * of the wait. */
leat_status leat_queue_finish(const leat_queue *queue, leat_status status, leat_error *error);

#endif
