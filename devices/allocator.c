#include "devices/allocator.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"
#include "devices/device.h"
#include "devices/tuning.h"

static void raise_gauge(leat_gauge *gauge, size_t size_bytes) {
    gauge->bytes += size_bytes;
    gauge->peak_bytes = leat_max_size(gauge->peak_bytes, gauge->bytes);
}

/* ---- The cache ---- */

static leat_block **list_for(leat_allocator *allocator, size_t size_bytes) {
    return &allocator->cached[LEAT_COUNT_OF(allocator->cached) - 1 -
                              (size_t)__builtin_clzl(size_bytes | 1)];
}

/* The smallest that fits among the most recently freed, or NULL. */
static leat_block *try_take_cached(leat_device *device, size_t size_bytes) {
    leat_lock_acquire(&device->lock);
    leat_block **link = list_for(&device->allocator, size_bytes), **best = NULL;
    for (size_t i = 0; *link && i < LEAT_SEARCHED_BLOCKS; i++, link = &(*link)->next)
        if ((*link)->reserved_bytes >= size_bytes &&
            (!best || (*link)->reserved_bytes < (*best)->reserved_bytes))
            best = link;

    leat_block *block = best ? *best : NULL;
    if (block) {
        *best = block->next;
        block->size_bytes = size_bytes;
        raise_gauge(&device->allocator.allocated, size_bytes);
    }
    leat_lock_release(&device->lock);
    return block;
}

void leat_block_destroy(leat_block *block) {
    if (!block)
        return;
    leat_device *device = block->device;
    leat_lock_acquire(&device->lock);
    leat_block **list = list_for(&device->allocator, block->reserved_bytes);
    device->allocator.allocated.bytes -= block->size_bytes;
    block->next = *list;
    *list = block;
    leat_lock_release(&device->lock);
}

/* As one list, no longer counted as reserved. */
static leat_block *take_all_cached(leat_device *device) {
    leat_allocator *allocator = &device->allocator;
    leat_block *all = NULL;
    leat_lock_acquire(&device->lock);
    for (size_t i = 0; i < LEAT_COUNT_OF(allocator->cached); i++) {
        for (leat_block *block; (block = allocator->cached[i]); all = block) {
            allocator->cached[i] = block->next;
            allocator->reserved.bytes -= block->reserved_bytes;
            block->next = all;
        }
    }
    leat_lock_release(&device->lock);
    return all;
}

leat_status leat_device_empty_cache(leat_device *device, leat_error *error) {
    LEAT_TRY(leat_expect_accelerator(device, error));
    for (leat_block *block = take_all_cached(device), *next; block; block = next) {
        next = block->next;
        if (block->memory && leat_device_is_usable(device))
            device->backend->deallocate(device->facts.context, block->memory);
        leat_free(block);
    }
    return LEAT_OK;
}

/* ---- The driver ---- */

static leat_status ask_driver(leat_block *block, leat_error *error) {
    leat_device *device = block->device;
    if (block->size_bytes == 0)
        return LEAT_OK;

    /* NVIDIA's OpenCL grants any size, and fails only when the memory is first used. */
    if (block->size_bytes > device->facts.total_bytes)
        return leat_out_of_memory(error);

    LEAT_TRY(leat_device_admit(device, error));
    leat_status status =
        device->backend->allocate(device->facts.context, block->size_bytes, &block->memory, error);
    return leat_device_blame(device, status, error);
}

/* Under the device's lock. */
static void describe_shortage(const leat_device *device, size_t size_bytes, leat_error *error) {
    size_t largest_bytes = device->facts.largest_block_bytes;
    leat_phrase limit = {0};
    if (largest_bytes > 0 && size_bytes > largest_bytes)
        leat_phrase_append(&limit, "; its driver gives at most %zu at once", largest_bytes);
    leat_error_set(error, LEAT_OUT_OF_MEMORY,
                   "%s is out of memory for %zu bytes more: %zu are allocated and %zu reserved, "
                   "of %zu in all%s",
                   device->name, size_bytes, device->allocator.allocated.bytes,
                   device->allocator.reserved.bytes, device->facts.total_bytes, limit.chars);
}

static leat_status reserve(leat_block *block, leat_error *error) {
    leat_device *device = block->device;
    leat_status status = ask_driver(block, error);
    if (status == LEAT_OUT_OF_MEMORY) {
        leat_device_empty_cache(device, NULL);
        status = ask_driver(block, error);
    }

    leat_lock_acquire(&device->lock);
    leat_allocator *allocator = &device->allocator;
    if (status == LEAT_OK) {
        raise_gauge(&allocator->allocated, block->size_bytes);
        raise_gauge(&allocator->reserved, block->size_bytes);
    } else if (status == LEAT_OUT_OF_MEMORY) {
        describe_shortage(device, block->size_bytes, error);
    }
    leat_lock_release(&device->lock);
    return status;
}

leat_status leat_block_create(leat_device *device, size_t size_bytes, leat_block **block,
                              leat_error *error) {
    size_bytes = leat_round_up(size_bytes, LEAT_DEVICE_ALIGNMENT);
    *block = try_take_cached(device, size_bytes);
    if (*block)
        return LEAT_OK;

    leat_block *made = leat_alloc(1, sizeof *made);
    if (!made)
        return leat_out_of_memory(error);
    *made = (leat_block){device, .size_bytes = size_bytes, .reserved_bytes = size_bytes};

    leat_status status = reserve(made, error);
    if (status == LEAT_OK)
        *block = made;
    else
        leat_free(made);
    return status;
}

/* ---- Figures ---- */

leat_status leat_device_memory(leat_device *device, leat_device_figure figure, size_t *bytes,
                               leat_error *error) {
    LEAT_TRY(leat_expect_accelerator(device, error));
    leat_lock_acquire(&device->lock);
    const size_t figures[] = {
        [LEAT_DEVICE_ALLOCATED_BYTES] = device->allocator.allocated.bytes,
        [LEAT_DEVICE_RESERVED_BYTES] = device->allocator.reserved.bytes,
        [LEAT_DEVICE_PEAK_ALLOCATED_BYTES] = device->allocator.allocated.peak_bytes,
        [LEAT_DEVICE_PEAK_RESERVED_BYTES] = device->allocator.reserved.peak_bytes,
        [LEAT_DEVICE_TOTAL_BYTES] = device->facts.total_bytes,
    };
    leat_lock_release(&device->lock);

    if ((size_t)figure >= LEAT_COUNT_OF(figures))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "there is no figure %d", (int)figure);
    *bytes = figures[figure];
    return LEAT_OK;
}

leat_status leat_device_reset_peaks(leat_device *device, leat_error *error) {
    LEAT_TRY(leat_expect_accelerator(device, error));
    leat_lock_acquire(&device->lock);
    device->allocator.allocated.peak_bytes = device->allocator.allocated.bytes;
    device->allocator.reserved.peak_bytes = device->allocator.reserved.bytes;
    leat_lock_release(&device->lock);
    return LEAT_OK;
}
