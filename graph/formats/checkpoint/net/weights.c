#include "graph/formats/checkpoint/net/weights.h"

#include "graph/ir/constant.h"

#include <inttypes.h>
#include <string.h>

/* Buffers and training aids that some versions of transformers save. */
static const char *const unread_leaves[] = {
    "position_ids", "token_type_ids", "inv_freq", "num_batches_tracked", "mask_token",
};

static leat_phrase name_of(const leat_net *net, const char *module, const char *leaf) {
    leat_phrase name = {0};
    leat_phrase_append(&name, "%s%s%s%s%s", net->root, net->scope.chars, module,
                       module[0] ? "." : "", leaf);
    return name;
}

bool leat_has_weight(const leat_net *net, const char *module, const char *leaf) {
    return leat_shards_find(&net->shards, name_of(net, module, leaf).chars);
}

void leat_skip_weight(leat_net *net, const char *module, const char *leaf) {
    leat_saved_tensor *saved = leat_shards_find(&net->shards, name_of(net, module, leaf).chars);
    if (saved)
        saved->is_taken = true;
}

/* ---- Taking ---- */

typedef struct request {
    leat_phrase name;
    leat_share share;
    const int64_t *dims;
    int rank;
    bool keeps_dtype;
} request;

static int64_t whole_size(const request *wanted, int axis) {
    return wanted->dims[axis] * (axis == 0 ? wanted->share.count : 1);
}

static leat_phrase whole_shape_phrase(const request *wanted) {
    int64_t dims[LEAT_MAX_RANK];
    for (int axis = 0; axis < wanted->rank; axis++)
        dims[axis] = whole_size(wanted, axis);
    return leat_dims_phrase(wanted->rank, dims);
}

static void check_type(leat_net *net, const request *wanted, const leat_array *found) {
    const char *name = wanted->name.chars;
    if (found->dtype != LEAT_FLOAT32 && found->dtype != LEAT_FLOAT16 &&
        found->dtype != LEAT_BFLOAT16)
        leat_net_refuse(net, LEAT_UNSUPPORTED,
                        "weight \"%s\" is %s; expected float32, float16 or bfloat16", name,
                        leat_dtype_name(found->dtype));

    bool fits = found->rank == wanted->rank;
    for (int axis = 0; fits && axis < wanted->rank; axis++)
        fits = found->dims[axis] == whole_size(wanted, axis);
    if (!fits)
        leat_net_refuse(net, LEAT_MALFORMED, "weight \"%s\" has shape %s; expected %s", name,
                        leat_dims_phrase(found->rank, found->dims).chars,
                        whole_shape_phrase(wanted).chars);
}

/* `array` is the whole tensor, at `offset`. */
static leat_status add_constant(leat_graph *graph, const request *wanted, const leat_file *file,
                                leat_array array, size_t offset, leat_value **value,
                                leat_error *error) {
    leat_phrase name = wanted->name;
    if (wanted->share.count > 1)
        leat_phrase_append(&name, ".%" PRId64, wanted->share.index);
    if ((*value = leat_graph_lookup(graph, name.chars)))
        return LEAT_OK;

    const char *kept = leat_region_string(&graph->region, name.chars, strlen(name.chars));
    if (!kept)
        return leat_out_of_memory(error);
    LEAT_TRY(leat_array_init(&array, array.dtype, array.rank, wanted->dims, error));
    offset += (size_t)wanted->share.index * leat_array_bytes(&array);

    LEAT_TRY(wanted->keeps_dtype
                 ? leat_graph_insert_stored(graph, kept, &array, file, offset, value, error)
                 : leat_graph_insert_widened(graph, kept, &array, file, offset, value, error));
    return leat_graph_name_value(graph, *value, error);
}

static leat_status note_module(leat_net *net, leat_saved_tensor *saved) {
    const char *name = saved->entry->string;
    size_t length = strlen(net->root) + strcspn(name + strlen(net->root), ".");
    saved->is_taken = true;
    return leat_table_put(&net->used_modules, name, length, saved) ? LEAT_OK
                                                                   : leat_out_of_memory(net->error);
}

static leat_value *take(leat_net *net, const request *wanted) {
    leat_saved_tensor *saved = leat_shards_find(&net->shards, wanted->name.chars);
    if (!saved)
        leat_net_refuse(net, LEAT_MALFORMED, "weight \"%s\" is missing; expected one of shape %s",
                        wanted->name.chars, whole_shape_phrase(wanted).chars);
    if (!saved || !leat_net_ok(net))
        return NULL;

    leat_array array;
    size_t offset;
    leat_error cause;
    if (leat_safetensors_locate(saved->shard, saved->entry, &array, &offset, &cause) == LEAT_OK)
        check_type(net, wanted, &array);
    else
        leat_net_refuse(net, cause.status, "weight \"%s\": %s", wanted->name.chars, cause.message);

    leat_value *value = NULL;
    if (leat_net_ok(net) && leat_net_keep(net, note_module(net, saved)))
        net->status =
            add_constant(net->graph, wanted, saved->shard->file, array, offset, &value, net->error);
    return leat_net_ok(net) ? value : NULL;
}

leat_value *leat_take_weight(leat_net *net, const char *module, const char *leaf, leat_share share,
                             const int64_t *dims, size_t rank) {
    return take(net, &(request){name_of(net, module, leaf), share, dims, .rank = (int)rank});
}

leat_value *leat_take_table(leat_net *net, const char *module, int64_t rows, int64_t width) {
    return take(net, &(request){name_of(net, module, "weight"), LEAT_WHOLE,
                                (int64_t[]){rows, width}, 2, .keeps_dtype = true});
}

/* ---- What is left ---- */

static bool is_never_read(const char *name) {
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < LEAT_COUNT_OF(unread_leaves); i++)
        if (strcmp(dot + 1, unread_leaves[i]) == 0)
            return true;
    return false;
}

/* A top module's name has one step, or two with a root. */
static bool is_in_used_module(const leat_net *net, const char *name) {
    size_t first = strcspn(name, ".");
    size_t second = name[first] ? first + 1 + strcspn(name + first + 1, ".") : first;
    return leat_table_find(&net->used_modules, name, first) ||
           leat_table_find(&net->used_modules, name, second);
}

void leat_check_left_over(leat_net *net) {
    for (size_t i = 0; i < net->shards.tensors.count && leat_net_ok(net); i++) {
        const leat_saved_tensor *saved = net->shards.tensors.items[i];
        const char *name = saved->entry->string;
        if (!saved->is_taken && !is_never_read(name) && is_in_used_module(net, name))
            leat_net_refuse(net, LEAT_MALFORMED,
                            "weight \"%s\" is left over: the config gives it no place", name);
    }
}
