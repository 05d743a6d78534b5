#include "sched/pool/scratch.h"

#include "base/alloc.h"
#include "base/sizes.h"

#include <stdalign.h>

typedef struct leat_scratch_extra {
    struct leat_scratch_extra *older;
    size_t mark; /* from before it was pushed */
    alignas(LEAT_CACHE_LINE) char bytes[];
} extra;

static void *push_extra(leat_scratch *scratch, size_t size_bytes) {
    extra *added = leat_alloc_aligned(leat_saturating_add(sizeof *added, size_bytes));
    if (!added)
        return NULL;

    added->older = scratch->newest_extra;
    added->mark = scratch->used_bytes;
    scratch->newest_extra = added;
    return added->bytes;
}

void *leat_scratch_push(leat_scratch *scratch, size_t size_bytes) {
    size_bytes = leat_round_up(leat_max_size(size_bytes, 1), LEAT_CACHE_LINE);
    size_t end = leat_saturating_add(scratch->used_bytes, size_bytes);
    void *memory = end <= scratch->block_bytes ? scratch->block + scratch->used_bytes
                                               : push_extra(scratch, size_bytes);
    if (!memory)
        return NULL;

    scratch->used_bytes = end;
    scratch->peak_bytes = leat_max_size(scratch->peak_bytes, end);
    return memory;
}

static void fit_block_to_peak(leat_scratch *scratch) {
    if (scratch->peak_bytes > scratch->block_bytes) {
        leat_free(scratch->block);
        scratch->block = leat_alloc_aligned(scratch->peak_bytes);
        scratch->block_bytes = scratch->block ? scratch->peak_bytes : 0;
    }
    scratch->peak_bytes = 0;
}

void leat_scratch_pop(leat_scratch *scratch, size_t mark) {
    while (scratch->newest_extra && scratch->newest_extra->mark >= mark) {
        extra *older = scratch->newest_extra->older;
        leat_free(scratch->newest_extra);
        scratch->newest_extra = older;
    }

    scratch->used_bytes = mark;
    if (mark == 0)
        fit_block_to_peak(scratch);
}

void leat_scratch_deinit(leat_scratch *scratch) {
    leat_free(scratch->block);
    *scratch = (leat_scratch){0};
}
