#include "graph/formats/checkpoint/files/shards.h"

#include "graph/formats/checkpoint/files/json_file.h"
#include "graph/formats/common/paths.h"

#include <string.h>

leat_saved_tensor *leat_shards_find(const leat_shards *shards, const char *name) {
    return leat_table_find(&shards->by_name, name, strlen(name));
}

void leat_shards_deinit(leat_shards *shards) {
    for (size_t i = 0; i < shards->headers.count; i++)
        cJSON_Delete(shards->headers.items[i]->entries);
    leat_free(shards->headers.items);
    leat_free(shards->tensors.items);
    leat_table_deinit(&shards->by_name);
    leat_region_deinit(&shards->region);
}

/* ---- One file ---- */

static leat_status add_tensor(leat_shards *shards, leat_saved_tensor tensor, leat_error *error) {
    const char *name = tensor.entry->string;
    const leat_saved_tensor *twin = leat_shards_find(shards, name);
    if (twin)
        return LEAT_FAIL(error, LEAT_MALFORMED, "tensor \"%s\" is also in \"%s\"", name,
                         twin->shard->file->path);

    leat_saved_tensor *kept = leat_region_copy(&shards->region, &tensor, 1, sizeof tensor);
    return kept && LEAT_APPEND(shards->tensors, kept) &&
                   leat_table_put(&shards->by_name, name, strlen(name), kept)
               ? LEAT_OK
               : leat_out_of_memory(error);
}

static leat_status add_tensors(leat_shards *shards, const leat_file *file, leat_error *error) {
    leat_safetensors *header = leat_region_alloc(&shards->region, 1, sizeof *header);
    if (!header || !LEAT_APPEND(shards->headers, header))
        return leat_out_of_memory(error);
    LEAT_TRY(leat_safetensors_read(header, file, error));
    LEAT_TRY(leat_safetensors_check_whole(header, error));

    const cJSON *entry;
    cJSON_ArrayForEach(entry, header->entries) {
        if (strcmp(entry->string, LEAT_SAFETENSORS_METADATA) != 0)
            LEAT_TRY(add_tensor(shards, (leat_saved_tensor){header, .entry = entry}, error));
    }
    return LEAT_OK;
}

leat_status leat_shards_add_file(leat_shards *shards, leat_graph *graph, const char *path,
                                 leat_error *error) {
    leat_file *file;
    LEAT_TRY(leat_file_open(path, &file, error));
    LEAT_TRY(leat_graph_adopt_file(graph, file, error));

    leat_status status = add_tensors(shards, file, error);
    if (status != LEAT_OK && status != LEAT_OUT_OF_MEMORY)
        leat_error_prefix(error, "\"%s\"", path);
    return status;
}

/* ---- An index ---- */

typedef struct index_reader {
    leat_shards *shards;
    leat_graph *graph;
    const char *path;
    leat_table seen; /* the names of files */
    leat_error *error;
} index_reader;

static leat_status add_listed(index_reader *in, const cJSON *member) {
    char *name = cJSON_GetStringValue(member);
    if (!name || strchr(name, '/'))
        return LEAT_FAIL(in->error, LEAT_MALFORMED,
                         "\"%s\": tensor \"%s\" is said to be in \"%s\"; expected the name of a "
                         "file in the same folder",
                         in->path, member->string, name ? name : "");
    if (leat_table_find(&in->seen, name, strlen(name)))
        return LEAT_OK;

    const char *path = leat_path_beside(&in->shards->region, in->path, name);
    if (!path || !leat_table_put(&in->seen, name, strlen(name), name))
        return leat_out_of_memory(in->error);
    return leat_shards_add_file(in->shards, in->graph, path, in->error);
}

static leat_status add_all_listed(index_reader *in, const cJSON *places) {
    if (!cJSON_IsObject(places))
        return LEAT_FAIL(in->error, LEAT_MALFORMED,
                         "\"%s\": expected a \"weight_map\" from tensors to files", in->path);

    const cJSON *member;
    cJSON_ArrayForEach(member, places) {
        LEAT_TRY(add_listed(in, member));
    }
    return LEAT_OK;
}

leat_status leat_shards_add_index(leat_shards *shards, leat_graph *graph, const char *path,
                                  leat_error *error) {
    cJSON *index;
    index_reader in = {shards, graph, path, .error = error};
    leat_status status = leat_read_json_file(graph, path, &index, error);
    if (status == LEAT_OK)
        status = add_all_listed(&in, leat_json_last_member(index, "weight_map"));
    leat_table_deinit(&in.seen);
    cJSON_Delete(index);
    return status;
}
