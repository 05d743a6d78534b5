/* Neither mlock nor CUDA counts its pins, so this file does. It keeps the ranges that users have
 * pinned, and the disjoint ones that the back end holds: a pin fills the gaps among the second, and
 * its end frees those of them that none of the first still touches. */
#include "devices/pin.h"

#include "base/error.h"
#include "base/list.h"
#include "devices/device.h"
#include "devices/tensor.h"

#include <string.h>
#include <unistd.h>

typedef struct range {
    char *begin, *end;
} range;

/* In order of their beginnings. */
typedef LEAT_LIST_OF(range) range_list;

struct leat_pin {
    leat_tensor *tensor;
    unsigned fork_generation;
};

static struct {
    pthread_once_t once;
    leat_lock lock;
    unsigned fork_generation;
    leat_device *device; /* that pins; NULL until one has */
    range_list pinned, held;
} pins = {.once = PTHREAD_ONCE_INIT};

static void init_lock(void) {
    leat_lock_init(&pins.lock);
}

/* A child inherits no pin. */
static void lock(void) {
    pthread_once(&pins.once, init_lock);
    leat_lock_acquire(&pins.lock);
    if (pins.fork_generation != leat_fork_generation())
        pins.pinned.count = pins.held.count = 0;
    pins.fork_generation = leat_fork_generation();
}

/* ---- Lists ---- */

static bool reserve_one(range_list *list) {
    return leat_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items);
}

/* There is room for it. */
static void insert(range_list *list, range added) {
    size_t index = list->count++;
    for (; index > 0 && list->items[index - 1].begin > added.begin; index--)
        list->items[index] = list->items[index - 1];
    list->items[index] = added;
}

static void remove_at(range_list *list, size_t index) {
    memmove(&list->items[index], &list->items[index + 1],
            (--list->count - index) * sizeof *list->items);
}

/* ---- Ranges ---- */

static range range_of(const leat_tensor *tensor) {
    char *begin = tensor->array.data;
    return (range){begin, begin + leat_array_bytes(&tensor->array)};
}

static range widen(range bytes, size_t unit) {
    return (range){bytes.begin - (uintptr_t)bytes.begin % unit,
                   bytes.end + -(uintptr_t)bytes.end % unit};
}

/* The first stretch of `within` that none of the list covers, if each is widened to whole units. It
 * is empty if there is none. */
static range first_gap(const range_list *list, size_t unit, range within) {
    for (size_t i = 0; i < list->count && within.begin < within.end; i++) {
        range covered = widen(list->items[i], unit);
        if (covered.begin > within.begin)
            return (range){within.begin, covered.begin < within.end ? covered.begin : within.end};
        if (covered.end > within.begin)
            within.begin = covered.end < within.end ? covered.end : within.end;
    }
    return within;
}

static size_t size_of(range bytes) {
    return (size_t)(bytes.end - bytes.begin);
}

/* ---- Back ends that pin pages, and so need no list of their own ---- */

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void release_pages(range bytes) {
    range rest = widen(bytes, page_bytes());
    for (range gap; size_of(gap = first_gap(&pins.pinned, page_bytes(), rest));
         rest.begin = gap.end)
        pins.device->backend->unpin(pins.device->facts.context, gap.begin, size_of(gap));
}

static leat_status hold(range gap, leat_error *error) {
    LEAT_TRY(leat_device_admit(pins.device, error));
    return pins.device->backend->pin(pins.device->facts.context, gap.begin, size_of(gap), error);
}

static leat_status hold_pages(range bytes, leat_error *error) {
    range rest = widen(bytes, page_bytes());
    for (range gap; size_of(gap = first_gap(&pins.pinned, page_bytes(), rest));
         rest.begin = gap.end)
        LEAT_TRY(hold(gap, error));
    return LEAT_OK;
}

/* ---- Those that unpin only what they pinned, whole ---- */

static bool overlap(range a, range b) {
    return a.begin < b.end && b.begin < a.end;
}

static bool is_needed(range held) {
    range gap = first_gap(&pins.pinned, 1, held);
    return size_of(gap) < size_of(held);
}

static void release_ranges(range bytes) {
    for (size_t i = pins.held.count; i-- > 0;) {
        range held = pins.held.items[i];
        if (!overlap(held, bytes) || is_needed(held))
            continue;
        pins.device->backend->unpin(pins.device->facts.context, held.begin, size_of(held));
        remove_at(&pins.held, i);
    }
}

static leat_status hold_ranges(range rest, leat_error *error) {
    for (range gap; size_of(gap = first_gap(&pins.held, 1, rest)); rest.begin = gap.end) {
        if (!reserve_one(&pins.held))
            return leat_out_of_memory(error);
        LEAT_TRY(hold(gap, error));
        insert(&pins.held, gap);
    }
    return LEAT_OK;
}

leat_stretch leat_pin_stretch(const void *start, size_t size_bytes) {
    range rest = {(char *)start, (char *)start + size_bytes};
    bool is_registered = false;
    lock();
    for (size_t i = 0; i < pins.held.count; i++) {
        range held = pins.held.items[i];
        char *edge = held.begin > rest.begin ? held.begin : held.end;
        if (edge > rest.begin && edge < rest.end)
            rest.end = edge;
        is_registered |= held.begin <= rest.begin && rest.begin < held.end;
    }
    leat_lock_release(&pins.lock);
    return (leat_stretch){size_of(rest), is_registered};
}

/* ---- Pins. These three are called under the lock. ---- */

static void release(range bytes) {
    if (pins.device->backend->pins_pages)
        release_pages(bytes);
    else
        release_ranges(bytes);
}

static leat_status add_pin(range bytes, leat_error *error) {
    if (!reserve_one(&pins.pinned))
        return leat_out_of_memory(error);

    leat_status status =
        pins.device->backend->pins_pages ? hold_pages(bytes, error) : hold_ranges(bytes, error);
    if (status == LEAT_OK)
        insert(&pins.pinned, bytes);
    else
        release(bytes);
    return status;
}

static void remove_pin(range bytes) {
    size_t index = 0;
    while (memcmp(&pins.pinned.items[index], &bytes, sizeof bytes) != 0)
        index++;
    remove_at(&pins.pinned, index);
    release(bytes);
}

static leat_status pin_tensor(const leat_tensor *tensor, leat_error *error) {
    LEAT_TRY(leat_expect_host(tensor, "the tensor to pin", NULL, error));
    if (tensor->starts_inside)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the tensor is a view that starts inside its storage; pin the whole");

    const char *cuda = leat_cuda_backend.name;
    leat_device *device = leat_host_device();
    if (leat_device_count(cuda) > 0)
        LEAT_TRY(leat_device_find(cuda, &device, error));

    lock();
    pins.device = pins.pinned.count > 0 ? pins.device : device;
    leat_status status = add_pin(range_of(tensor), error);
    leat_lock_release(&pins.lock);
    return status;
}

leat_status leat_pin_create(leat_tensor *tensor, leat_pin **pin, leat_error *error) {
    *pin = NULL;
    leat_pin *made = leat_alloc(1, sizeof *made);
    if (!made)
        return leat_out_of_memory(error);

    leat_status status = tensor->array.count > 0 ? pin_tensor(tensor, error) : LEAT_OK;
    if (status != LEAT_OK) {
        leat_free(made);
        return status;
    }
    *made = (leat_pin){leat_tensor_retain(tensor), leat_fork_generation()};
    *pin = made;
    return LEAT_OK;
}

void leat_pin_destroy(leat_pin *pin) {
    if (!pin)
        return;
    if (pin->tensor->array.count > 0 && pin->fork_generation == leat_fork_generation()) {
        lock();
        remove_pin(range_of(pin->tensor));
        leat_lock_release(&pins.lock);
    }
    leat_tensor_release(pin->tensor);
    leat_free(pin);
}

bool leat_tensor_is_pinned(const leat_tensor *tensor) {
    if (tensor->block || tensor->array.count == 0)
        return false;
    lock();
    range gap = first_gap(&pins.pinned, 1, range_of(tensor));
    leat_lock_release(&pins.lock);
    return size_of(gap) == 0;
}
