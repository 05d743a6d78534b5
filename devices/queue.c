#include "devices/queue.h"

#include "base/error.h"
#include "base/sizes.h"
#include "devices/pin.h"

#include <string.h>

/* One call of the queue's back end, with the arguments that follow its context. */
#define CALL(queue, error, function, ...)                                                          \
    leat_device_blame(                                                                             \
        (queue)->device,                                                                           \
        (queue)->device->backend->function((queue)->device->facts.context, __VA_ARGS__, error),    \
        error)

leat_status leat_queue_init(leat_queue *queue, leat_device *device, leat_error *error) {
    leat_queue made = {.device = device};
    *queue = (leat_queue){0};
    LEAT_TRY(leat_device_admit(device, error));
    LEAT_TRY(CALL(&made, error, create_queue, &made.handle));
    *queue = made;
    return LEAT_OK;
}

leat_status leat_queue_init_staged(leat_queue *queue, leat_device *device, leat_error *error) {
    LEAT_TRY(leat_queue_init(queue, device, error));
    if (!device->backend->waits_unless_pinned)
        return LEAT_OK;

    queue->bounce = leat_bounce_create(device);
    if (queue->bounce)
        return LEAT_OK;
    leat_queue_deinit(queue);
    return leat_out_of_memory(error);
}

void leat_queue_rewind(const leat_queue *queue) {
    if (queue->bounce)
        leat_bounce_rewind(queue->bounce);
}

void leat_queue_deinit(leat_queue *queue) {
    if (queue->device && leat_device_is_usable(queue->device))
        queue->device->backend->destroy_queue(queue->device->facts.context, queue->handle);
    leat_bounce_destroy(queue->bounce);
    *queue = (leat_queue){0};
}

/* ---- Copies ---- */

static leat_status upload_staged(const leat_queue *queue, leat_address to, const void *from,
                                 size_t size_bytes, leat_error *error) {
    void *room;
    LEAT_TRY(leat_bounce_take(queue->bounce, size_bytes, &room, error));
    memcpy(room, from, size_bytes);
    return CALL(queue, error, upload, queue->handle, to, room, size_bytes);
}

leat_status leat_queue_upload(const leat_queue *queue, leat_address to, const void *from,
                              size_t size_bytes, leat_error *error) {
    LEAT_TRY(leat_device_admit(queue->device, error));
    for (const char *start = from; size_bytes > 0;) {
        leat_stretch piece = leat_pin_stretch(start, size_bytes);
        if (queue->bounce && !piece.is_registered)
            LEAT_TRY(upload_staged(queue, to, start, piece.size_bytes, error));
        else
            LEAT_TRY(CALL(queue, error, upload, queue->handle, to, start, piece.size_bytes));
        start += piece.size_bytes;
        to.offset += piece.size_bytes;
        size_bytes -= piece.size_bytes;
    }
    return LEAT_OK;
}

/* Bytes that have come down, and where they go on to. */
typedef struct delivery {
    leat_notice notice;
    leat_bounce *bounce;
    void *to;
    size_t size_bytes;
    _Alignas(LEAT_CACHE_LINE) char bytes[];
} delivery;

/* A failure lasts, so the caller's own notice hears of it too. */
static void deliver(leat_notice *notice, const char *failure) {
    const delivery *arrived = (delivery *)notice;
    if (!failure)
        memcpy(arrived->to, arrived->bytes, arrived->size_bytes);
    leat_bounce_let_go(arrived->bounce);
}

static leat_status download_staged(const leat_queue *queue, void *to, leat_address from,
                                   size_t size_bytes, leat_error *error) {
    void *room;
    LEAT_TRY(leat_bounce_take(queue->bounce, sizeof(delivery) + size_bytes, &room, error));
    delivery *due = room;
    *due = (delivery){{deliver}, queue->bounce, to, size_bytes};
    LEAT_TRY(CALL(queue, error, download, queue->handle, due->bytes, from, size_bytes));

    leat_bounce_hold(queue->bounce);
    leat_status status = CALL(queue, error, notify, queue->handle, &due->notice);
    if (status != LEAT_OK)
        leat_bounce_let_go(queue->bounce);
    return status;
}

leat_status leat_queue_download(const leat_queue *queue, void *to, leat_address from,
                                size_t size_bytes, leat_error *error) {
    LEAT_TRY(leat_device_admit(queue->device, error));
    for (char *start = to; size_bytes > 0;) {
        leat_stretch piece = leat_pin_stretch(start, size_bytes);
        if (queue->bounce && !piece.is_registered)
            LEAT_TRY(download_staged(queue, start, from, piece.size_bytes, error));
        else
            LEAT_TRY(CALL(queue, error, download, queue->handle, start, from, piece.size_bytes));
        start += piece.size_bytes;
        from.offset += piece.size_bytes;
        size_bytes -= piece.size_bytes;
    }
    return LEAT_OK;
}

/* ---- Launches, and the end of work ---- */

leat_status leat_queue_launch(const leat_queue *queue, void *kernel, const leat_launch *launch,
                              leat_error *error) {
    LEAT_TRY(leat_device_admit(queue->device, error));
    return CALL(queue, error, launch, queue->handle, kernel, launch);
}

leat_status leat_queue_notify(const leat_queue *queue, leat_notice *notice, leat_error *error) {
    LEAT_TRY(leat_device_admit(queue->device, error));
    return CALL(queue, error, notify, queue->handle, notice);
}

leat_status leat_queue_finish(const leat_queue *queue, leat_status status, leat_error *error) {
    if (!queue->device || !leat_device_is_usable(queue->device))
        return status; /* nothing can have been added */

    leat_error *own = status == LEAT_OK ? error : NULL;
    leat_status waited = CALL(queue, own, finish, queue->handle);
    if (waited != LEAT_OK && queue->bounce)
        leat_bounce_await(queue->bounce);
    return status == LEAT_OK ? waited : status;
}
