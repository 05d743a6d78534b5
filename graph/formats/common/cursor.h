/* Reading little-endian numbers and counted strings in order, as packs and TVM's files have them.
 * Past the end each read gives zero or nothing, and `is_cut` is set, so few need checks. */
#ifndef LEAT_GRAPH_FORMATS_COMMON_CURSOR_H
#define LEAT_GRAPH_FORMATS_COMMON_CURSOR_H

#include "base/sizes.h"
#include "graph/formats/common/wire.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read in place");

typedef struct leat_reading {
    leat_bytes rest;
    bool is_cut;
} leat_reading;

static inline leat_bytes leat_take_bytes(leat_reading *in, size_t size_bytes) {
    in->is_cut |= size_bytes > in->rest.size;
    leat_bytes taken = {in->rest.data, in->is_cut ? 0 : size_bytes};
    in->rest = (leat_bytes){taken.data + taken.size, in->is_cut ? 0 : in->rest.size - taken.size};
    return taken;
}

static inline uint64_t leat_take_sized(leat_reading *in, size_t size_bytes) {
    uint64_t number = 0;
    leat_bytes bytes = leat_take_bytes(in, size_bytes);
    memcpy(&number, bytes.data, bytes.size);
    return number;
}

static inline uint64_t leat_take_number(leat_reading *in) {
    return leat_take_sized(in, sizeof(uint64_t));
}

/* Of a list whose items have that many bytes at least: 0 if they cannot all be there. */
static inline size_t leat_take_count(leat_reading *in, size_t least_item_bytes) {
    uint64_t count = leat_take_number(in);
    in->is_cut |= count > in->rest.size / least_item_bytes;
    return in->is_cut ? 0 : count;
}

static inline leat_bytes leat_take_string(leat_reading *in) {
    return leat_take_bytes(in, leat_take_count(in, 1));
}

#endif
