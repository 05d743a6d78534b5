/* "storage_id" is not read: it shares buffers as if nodes ran one by one. */
#include "graph/formats/tvm/entries.h"

#include "graph/formats/common/json.h"
#include "kernels/tvm/abi.h"

#include <string.h>

/* Each attribute is a tag and then a list; this gives the list's first item. */
static leat_status open_list(const cJSON *attributes, const char *key, size_t count,
                             bool is_required, const cJSON **first, leat_error *error) {
    const cJSON *pair = leat_json_member(attributes, key);
    const cJSON *list = cJSON_IsArray(pair) ? cJSON_GetArrayItem(pair, 1) : NULL;
    *first = list ? list->child : NULL;
    if ((!pair && !is_required) ||
        (cJSON_IsArray(list) && (size_t)cJSON_GetArraySize(list) == count))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_MALFORMED,
                     "\"attrs\" has no \"%s\" with an item for each of the nodes' %zu outputs", key,
                     count);
}

static leat_status read_array(const cJSON *shape, const cJSON *type, leat_array *array,
                              leat_error *error) {
    const char *name = cJSON_IsString(type) ? type->valuestring : "";
    if (strcmp(name, "uint1") == 0) /* as Relay writes it */
        name = "bool";

    leat_dtype dtype = LEAT_BFLOAT16;
    while (dtype > LEAT_DTYPE_UNKNOWN &&
           (!leat_dtype_in(dtype, LEAT_NUMBERS | LEAT_ONLY(LEAT_BOOL)) ||
            strcmp(name, leat_dtype_name(dtype)) != 0))
        dtype--;
    if (dtype == LEAT_DTYPE_UNKNOWN)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "element type \"%s\" is not supported", name);

    int rank = 0;
    int64_t dims[LEAT_MAX_RANK] = {0};
    bool is_shape = cJSON_IsArray(shape);
    for (const cJSON *dim = shape->child; is_shape && dim; dim = dim->next, rank++) {
        size_t size = 0;
        is_shape = leat_json_whole(dim, &size);
        dims[rank % LEAT_MAX_RANK] = (int64_t)size;
    }
    if (!is_shape)
        return LEAT_FAIL(error, LEAT_MALFORMED, "its shape is no list of fixed sizes");
    return leat_array_init(array, dtype, rank, dims, error);
}

/* "device_index" holds a kind of device, in spite of its name. */
static leat_status read_device(const cJSON *item, const char **device, leat_error *error) {
    static const char *const names[] = {
        [LEAT_TVM_CPU] = "cpu", [LEAT_TVM_CUDA] = "cuda", [LEAT_TVM_OPENCL] = "opencl"};
    size_t kind = LEAT_TVM_CPU;
    if (item && (!leat_json_whole(item, &kind) || kind >= LEAT_COUNT_OF(names) || !names[kind]))
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "its \"device_index\" is %g; expected 1 (CPU), 2 (CUDA) or 4 (OpenCL)",
                         item->valuedouble);
    *device = names[kind];
    return LEAT_OK;
}

leat_status leat_tvm_read_entries(const cJSON *attributes, leat_tvm_entry *entries, size_t count,
                                  leat_error *error) {
    const cJSON *shape, *type, *device;
    LEAT_TRY(open_list(attributes, "shape", count, true, &shape, error));
    LEAT_TRY(open_list(attributes, "dltype", count, true, &type, error));
    LEAT_TRY(open_list(attributes, "device_index", count, false, &device, error));

    bool has_accelerator = false;
    for (size_t i = 0; i < count && shape && type; i++, shape = shape->next, type = type->next) {
        leat_status status = read_array(shape, type, &entries[i].array, error);
        if (status == LEAT_OK)
            status = read_device(device, &entries[i].device, error);
        if (status != LEAT_OK) {
            leat_error_prefix(error, "entry %zu", i);
            return status;
        }
        has_accelerator |= strcmp(entries[i].device, "cpu") != 0;
        device = device ? device->next : NULL;
    }

    for (size_t i = 0; i < count && !has_accelerator; i++)
        entries[i].device = NULL;
    return LEAT_OK;
}
