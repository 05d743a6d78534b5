/* The CPU as a device. Its queues do their work at once, and it pins by locking pages in RAM. */
#include "base/error.h"
#include "base/sizes.h"
#include "devices/backend.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static leat_status start(size_t *device_count, leat_error *error) {
    (void)error;
    *device_count = 1;
    return LEAT_OK;
}

static leat_status open_device(size_t index, leat_device_facts *facts, leat_error *error) {
    (void)index, (void)error;
    *facts = (leat_device_facts){.description = {"the host's processors"}};
    facts->total_bytes =
        leat_saturating_mul((size_t)sysconf(_SC_PHYS_PAGES), (size_t)sysconf(_SC_PAGESIZE));
    return LEAT_OK;
}

static leat_status create_queue(void *context, void **queue, leat_error *error) {
    (void)context, (void)error;
    *queue = NULL;
    return LEAT_OK;
}

static void destroy_queue(void *context, void *queue) {
    (void)context, (void)queue;
}

static leat_status upload(void *context, void *queue, leat_address to, const void *from,
                          size_t size_bytes, leat_error *error) {
    (void)context, (void)queue, (void)error;
    memmove((char *)to.memory + to.offset, from, size_bytes);
    return LEAT_OK;
}

static leat_status download(void *context, void *queue, void *to, leat_address from,
                            size_t size_bytes, leat_error *error) {
    return upload(context, queue, (leat_address){to, 0}, (char *)from.memory + from.offset,
                  size_bytes, error);
}

static leat_status notify(void *context, void *queue, leat_notice *notice, leat_error *error) {
    (void)context, (void)queue, (void)error;
    notice->function(notice, NULL);
    return LEAT_OK;
}

static leat_status finish(void *context, void *queue, leat_error *error) {
    (void)context, (void)queue, (void)error;
    return LEAT_OK;
}

static void unpin(void *context, void *first, size_t size_bytes) {
    (void)context;
    munlock(first, size_bytes);
}

static leat_status pin(void *context, void *first, size_t size_bytes, leat_error *error) {
    if (mlock(first, size_bytes) == 0)
        return LEAT_OK;
    int cause = errno;
    unpin(context, first, size_bytes); /* a failure may leave some pages locked */

    struct rlimit limit;
    if (cause != EAGAIN && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
        limit.rlim_cur != RLIM_INFINITY)
        return LEAT_FAIL(error, LEAT_OUT_OF_MEMORY,
                         "cannot lock %zu more bytes in RAM: RLIMIT_MEMLOCK is %llu bytes "
                         "(`ulimit -l` raises it)",
                         size_bytes, (unsigned long long)limit.rlim_cur);
    return LEAT_FAIL(error, LEAT_OUT_OF_MEMORY, "the system refuses to lock %zu more bytes in RAM",
                     size_bytes);
}

const leat_backend leat_host_backend = {
    .name = "cpu",
    .start = start,
    .open = open_device,
    .create_queue = create_queue,
    .destroy_queue = destroy_queue,
    .upload = upload,
    .download = download,
    .notify = notify,
    .finish = finish,
    .pin = pin,
    .unpin = unpin,
    .pins_pages = true,
};
