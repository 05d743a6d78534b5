#include "devices/queue.h"

#include "base/error.h"
#include "devices/pin.h"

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

void leat_queue_deinit(leat_queue *queue) {
    if (queue->device && leat_device_is_usable(queue->device))
        queue->device->backend->destroy_queue(queue->device->facts.context, queue->handle);
    *queue = (leat_queue){0};
}

leat_status leat_queue_upload(const leat_queue *queue, leat_address to, const void *from,
                              size_t size_bytes, leat_error *error) {
    LEAT_TRY(leat_device_admit(queue->device, error));
    for (size_t done = 0, piece; done < size_bytes; done += piece, to.offset += piece) {
        const char *start = (const char *)from + done;
        piece = leat_pin_stretch(start, size_bytes - done);
        LEAT_TRY(CALL(queue, error, upload, queue->handle, to, start, piece));
    }
    return LEAT_OK;
}

leat_status leat_queue_download(const leat_queue *queue, void *to, leat_address from,
                                size_t size_bytes, leat_error *error) {
    LEAT_TRY(leat_device_admit(queue->device, error));
    for (size_t done = 0, piece; done < size_bytes; done += piece, from.offset += piece) {
        char *start = (char *)to + done;
        piece = leat_pin_stretch(start, size_bytes - done);
        LEAT_TRY(CALL(queue, error, download, queue->handle, start, from, piece));
    }
    return LEAT_OK;
}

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
    return status == LEAT_OK ? waited : status;
}
