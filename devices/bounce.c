#include "devices/bounce.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/handover.h"
#include "base/lock.h"
#include "base/sizes.h"
#include "devices/tuning.h"

#include <sched.h>
#include <unistd.h>

typedef struct stage {
    struct stage *older;
    char *block, *memory; /* as allocated; the part that is pinned */
    size_t size_bytes;
} stage;

/* Only the newest stage is cut up. Each is twice the last at least, so that one soon serves a whole
 * run, and then the driver is asked for nothing more. */
struct leat_bounce {
    leat_device *device;
    leat_lock lock;
    stage *newest;
    size_t used_bytes;
    atomic_size_t hold_count; /* letting go releases, and awaiting acquires */
};

leat_bounce *leat_bounce_create(leat_device *device) {
    leat_bounce *bounce = leat_alloc(1, sizeof *bounce);
    if (bounce) {
        bounce->device = device;
        leat_lock_init(&bounce->lock);
    }
    return bounce;
}

static void destroy_stages(const leat_device *device, stage *first) {
    for (stage *each = first, *older; each; each = older) {
        older = each->older;
        if (leat_device_is_usable(device))
            device->backend->unpin(device->facts.context, each->memory, each->size_bytes);
        leat_free(each->block);
        leat_free(each);
    }
}

void leat_bounce_destroy(leat_bounce *bounce) {
    if (!bounce)
        return;
    destroy_stages(bounce->device, bounce->newest);
    leat_lock_deinit(&bounce->lock);
    leat_free(bounce);
}

/* Whole pages, so that none is shared with memory that someone else pins. */
static leat_status pin_stage(const leat_device *device, stage *added, size_t least_bytes,
                             leat_error *error) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    added->size_bytes = leat_round_up(least_bytes, page_bytes);
    added->block = leat_alloc_aligned(leat_saturating_add(added->size_bytes, page_bytes));
    if (!added->block)
        return leat_out_of_memory(error);

    added->memory = added->block + -(uintptr_t)added->block % page_bytes;
    leat_status status =
        device->backend->pin(device->facts.context, added->memory, added->size_bytes, error);
    return leat_device_blame(device, status, error);
}

static leat_status add_stage(leat_bounce *bounce, size_t least_bytes, leat_error *error) {
    stage *added = leat_alloc(1, sizeof *added);
    if (!added)
        return leat_out_of_memory(error);

    size_t next_bytes = bounce->newest ? 2 * bounce->newest->size_bytes : LEAT_FIRST_STAGE_BYTES;
    leat_status status =
        pin_stage(bounce->device, added, leat_max_size(least_bytes, next_bytes), error);
    if (status != LEAT_OK) {
        leat_free(added->block);
        leat_free(added);
        return status;
    }

    added->older = bounce->newest;
    bounce->newest = added;
    bounce->used_bytes = 0;
    return LEAT_OK;
}

leat_status leat_bounce_take(leat_bounce *bounce, size_t size_bytes, void **room,
                             leat_error *error) {
    size_bytes = leat_round_up(size_bytes, LEAT_CACHE_LINE);
    leat_lock_acquire(&bounce->lock);
    bool fits = bounce->newest && size_bytes <= bounce->newest->size_bytes - bounce->used_bytes;
    leat_status status = fits ? LEAT_OK : add_stage(bounce, size_bytes, error);
    if (status == LEAT_OK) {
        *room = bounce->newest->memory + bounce->used_bytes;
        bounce->used_bytes += size_bytes;
    }
    leat_lock_release(&bounce->lock);
    return status;
}

void leat_bounce_hold(leat_bounce *bounce) {
    atomic_fetch_add_explicit(&bounce->hold_count, 1, memory_order_relaxed);
}

void leat_bounce_let_go(leat_bounce *bounce) {
    leat_hand_over(&bounce->hold_count);
    atomic_fetch_sub_explicit(&bounce->hold_count, 1, memory_order_release);
}

void leat_bounce_await(leat_bounce *bounce) {
    while (atomic_load_explicit(&bounce->hold_count, memory_order_acquire) > 0)
        sched_yield();
    leat_take_over(&bounce->hold_count);
}

/* The older stages stay: unpinning would wait for the device. */
void leat_bounce_rewind(leat_bounce *bounce) {
    bounce->used_bytes = 0;
}
