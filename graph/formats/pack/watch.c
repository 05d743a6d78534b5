/* Noticing that a pack has been written over while its weights are mapped.
 *
 * Most checks only compare the mapped header, which holds the checksums. Whatever copies another
 * file over the pack changes that first, and one that cuts the file short leaves zeros there, by
 * way of the mapping's guard. A write in the middle shows in the file's date, which takes a system
 * call to learn, and so is asked for only now and then. */
#include "graph/formats/pack/watch.h"

#include "base/clock.h"
#include "graph/formats/pack/pack.h"
#include "graph/tuning.h"

#include <string.h>

/* The atomics are relaxed: a thread that reads an old value only asks the file again. */
struct leat_watch {
    const leat_file *file;
    leat_pack_header header;
    leat_pack_checksums checksums;

    _Atomic int64_t modified_ns; /* the last date at which the file had those checksums */
    _Atomic uint64_t next_look_ns;
    atomic_bool has_changed; /* for good, since what was computed meanwhile may have been kept */
};

leat_status leat_pack_watch(leat_graph *graph, const leat_file *file,
                            const leat_pack_header *header, leat_pack_checksums checksums,
                            leat_error *error) {
    struct leat_watch watch = {file, *header, checksums, .modified_ns = file->modified_ns};
    graph->watch = leat_region_copy(&graph->region, &watch, 1, sizeof watch);
    return graph->watch ? LEAT_OK : leat_out_of_memory(error);
}

static bool has_its_header(const struct leat_watch *watch) {
    return memcmp(watch->file->bytes, &watch->header, sizeof watch->header) == 0;
}

/* A new date alone, as touch gives, is no change. */
static leat_status look_at_file(struct leat_watch *watch, bool *is_same, leat_error *error) {
    size_t size_bytes;
    int64_t modified_ns;
    LEAT_TRY(leat_file_look(watch->file, &size_bytes, &modified_ns, error));
    *is_same = size_bytes >= watch->header.size_bytes && has_its_header(watch);
    if (!*is_same || modified_ns == atomic_load_explicit(&watch->modified_ns, memory_order_relaxed))
        return LEAT_OK;

    leat_pack_checksums now;
    LEAT_TRY(leat_pack_sum(watch->file, &watch->header, &now, error));
    *is_same = now.source == watch->checksums.source && now.image == watch->checksums.image;
    if (*is_same)
        atomic_store_explicit(&watch->modified_ns, modified_ns, memory_order_relaxed);
    return LEAT_OK;
}

leat_status leat_pack_check(const leat_graph *graph, leat_error *error) {
    struct leat_watch *watch = graph->watch;
    if (!watch)
        return LEAT_OK;

    /* The size comes before the header, whose page may be gone: a handler that was installed after
     * the guard's sees that fault first, and Ray's aborts on it. */
    bool is_same = !atomic_load_explicit(&watch->has_changed, memory_order_relaxed);
    uint64_t now_ns = leat_now_ns();
    if (is_same && now_ns >= atomic_load_explicit(&watch->next_look_ns, memory_order_relaxed)) {
        LEAT_TRY(look_at_file(watch, &is_same, error));
        atomic_store_explicit(&watch->next_look_ns, now_ns + LEAT_PACK_LOOK_NS,
                              memory_order_relaxed);
    }
    if (is_same && has_its_header(watch))
        return LEAT_OK;

    atomic_store_explicit(&watch->has_changed, true, memory_order_relaxed);
    return LEAT_FAIL(error, LEAT_IO_ERROR,
                     "\"%s\" has been overwritten since it was loaded; load it again, and replace "
                     "a pack that is in use by renaming, as mv does",
                     watch->file->path);
}
