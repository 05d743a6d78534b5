/* Opening a pack: its header, and how far its parts are trusted. */
#include "graph/formats/pack/records.h"

#include "graph/formats/pack/watch.h"

#include <inttypes.h>
#include <string.h>

bool leat_is_pack(leat_bytes file) {
    size_t length = strlen("\x89LEAT"); /* the rest shows a transfer as text */
    return file.size >= length && memcmp(file.data, LEAT_PACK_MAGIC, length) == 0;
}

static leat_status read_header(const leat_file *file, leat_pack_header *header, leat_error *error) {
    if (file->size_bytes < LEAT_PACK_ALIGNMENT)
        return LEAT_FAIL(error, LEAT_MALFORMED, "the pack is truncated: it has %zu bytes",
                         file->size_bytes);
    memcpy(header, file->bytes, sizeof *header);
    if (memcmp(header->magic, LEAT_PACK_MAGIC, sizeof header->magic) != 0)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "the pack is damaged, as by a transfer in text mode");
    if (header->version < 1 || header->version > LEAT_PACK_VERSION)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "the pack has format version %" PRIu64 "; Leat %s reads versions 1 to %d",
                         header->version, LEAT_VERSION, LEAT_PACK_VERSION);
    if (header->size_bytes != file->size_bytes)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "the pack is %s: it has %zu bytes; expected %" PRIu64,
                         header->size_bytes > file->size_bytes ? "truncated" : "damaged",
                         file->size_bytes, header->size_bytes);

    if ((header->graph_offset | header->image_offset) % LEAT_PACK_ALIGNMENT != 0 ||
        header->graph_offset < LEAT_PACK_ALIGNMENT ||
        header->graph_offset >= header->image_offset || header->image_offset > header->size_bytes)
        return LEAT_FAIL(error, LEAT_MALFORMED, "the pack is damaged: its parts are out of order");
    return LEAT_OK;
}

/* A pack's kernels go in a registry of their own, so that tells whether it has any. */
static leat_status read_graph(leat_graph *graph, const leat_file *file,
                              const leat_pack_header *header, leat_error *error) {
    const leat_registry *users = graph->registry;
    LEAT_TRY(leat_pack_read_records(graph, file, header, error));
    LEAT_FOR_EACH_NODE (node, graph)
        node->wish.is_untrusted = graph->registry != users;
    return LEAT_OK;
}

leat_status leat_pack_check_placement(const leat_graph *graph, leat_error *error) {
    LEAT_FOR_EACH_NODE (node, graph) {
        const char *device = node->wish.device;
        if (node->wish.is_untrusted && device && strcmp(device, "cpu") != 0)
            return LEAT_FAIL(
                error, LEAT_INVALID_ARGUMENT,
                "the pack has device kernels, which are code, and puts node \"%s\" on "
                "%s; if you trust it, name the device yourself, with the option \"device\"",
                node->name, device);
    }
    return LEAT_OK;
}

leat_status leat_read_pack(leat_graph *graph, leat_file *file, leat_error *error) {
    leat_pack_header header;
    leat_pack_checksums found;
    leat_file_guard(file);
    LEAT_TRY(read_header(file, &header, error));
    LEAT_TRY(leat_pack_sum(file, &header, &found, error));
    if (found.source != header.source_checksum)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "the pack is damaged: its graph and weights do not have their checksum");
    LEAT_TRY(leat_pack_watch(graph, file, &header, found, error));
    LEAT_TRY(read_graph(graph, file, &header, error));
    if (header.image_key == 0)
        return LEAT_OK;

    if (found.image != header.image_checksum)
        return leat_graph_warn(
            graph, error,
            "the cache of packed weights in \"%s\" is damaged, so they are packed anew",
            file->path);
    graph->image = (leat_image){file, header.image_offset, header.image_key};
    return LEAT_OK;
}
