/* .leat packs, which docs/internals/pack-format.md specifies. */
#ifndef LEAT_GRAPH_FORMATS_PACK_PACK_H
#define LEAT_GRAPH_FORMATS_PACK_PACK_H

#include "graph/formats/common/wire.h"
#include "graph/formats/pack/format.h"
#include "graph/ir/graph.h"

#include <xxhash.h>

bool leat_is_pack(leat_bytes file);

/* `file` is one of the graph's, and is mapped for as long as it is open. */
leat_status leat_read_pack(leat_graph *graph, leat_file *file, leat_error *error);

/* For a model whose user has named no accelerator: fails if a pack would have its own kernels run.
 */
leat_status leat_pack_check_placement(const leat_graph *graph, leat_error *error);

/* Fails, from then on, once the pack that the graph was read from has been written over. So what
 * was computed from its weights is right if this succeeds afterwards; and nothing should start on
 * them unless it has just succeeded. Any thread may call it, for any graph. */
leat_status leat_pack_check(const leat_graph *graph, leat_error *error);

/* What goes into a pack. */
typedef struct leat_pack_contents {
    const leat_graph *graph;
    const leat_terminal *inputs, *outputs; /* in place of the graph's */
    size_t input_count, output_count;
    leat_tensor *const *weights; /* by value, where they replace the graph's; or NULL */
    const char *device;          /* the wish of the nodes that have none; or NULL */
} leat_pack_contents;

/* Set `file`, which is empty, and zero the rest. */
typedef struct leat_pack_writer {
    leat_file *file;
    leat_pack_header header;
    XXH3_state_t *checksum; /* of the part that is being written */
} leat_pack_writer;

/* After the first the file is a whole pack, without an image. An image is any number of pieces, and
 * then its key. */
leat_status leat_pack_write_source(leat_pack_writer *writer, const leat_pack_contents *contents,
                                   leat_error *error);
leat_status leat_pack_write_piece(void *writer, const void *bytes, size_t size_bytes,
                                  leat_error *error);
leat_status leat_pack_end_image(leat_pack_writer *writer, uint64_t key, leat_error *error);

void leat_pack_writer_deinit(leat_pack_writer *writer);

#endif
