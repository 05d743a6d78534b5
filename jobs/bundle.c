#include "base/alloc.h"
#include "base/error.h"
#include "base/table.h"

#include <leat/job.h>

#include <string.h>

struct leat_bundle {
    leat_named_tensor *tensors;
    size_t count;
    size_t capacity;
    leat_table by_name;
    leat_pin **pins; /* of the first `pin_count` tensors, or NULL each; NULL unless it is pinned */
    size_t pin_count;
};

leat_status leat_bundle_create(leat_bundle **bundle, leat_error *error) {
    *bundle = leat_alloc(1, sizeof **bundle);
    return *bundle ? LEAT_OK : leat_out_of_memory(error);
}

void leat_bundle_destroy(leat_bundle *bundle) {
    if (!bundle)
        return;
    leat_bundle_unpin(bundle);
    for (size_t i = 0; i < bundle->count; i++) {
        leat_free((char *)bundle->tensors[i].name);
        leat_tensor_release(bundle->tensors[i].tensor);
    }
    leat_table_deinit(&bundle->by_name);
    leat_free(bundle->tensors);
    leat_free(bundle);
}

leat_status leat_bundle_add(leat_bundle *bundle, const char *name, leat_tensor *tensor,
                            leat_error *error) {
    if (!name || !tensor)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "a bundle needs a name and a tensor");
    if (leat_bundle_find(bundle, name))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "\"%s\" is given twice", name);
    if (!leat_reserve(&bundle->tensors, &bundle->capacity, bundle->count + 1,
                      sizeof *bundle->tensors))
        return leat_out_of_memory(error);

    char *copy = leat_copy_string(name);
    if (!copy || !leat_table_put(&bundle->by_name, copy, strlen(copy), tensor)) {
        leat_free(copy);
        return leat_out_of_memory(error);
    }
    bundle->tensors[bundle->count++] = (leat_named_tensor){copy, leat_tensor_retain(tensor)};
    return LEAT_OK;
}

size_t leat_bundle_count(const leat_bundle *bundle) {
    return bundle->count;
}

const leat_named_tensor *leat_bundle_tensors(const leat_bundle *bundle) {
    return bundle->tensors;
}

leat_tensor *leat_bundle_find(const leat_bundle *bundle, const char *name) {
    return leat_table_find(&bundle->by_name, name, strlen(name));
}

leat_status leat_bundle_replace(leat_bundle *bundle, const char *name, leat_tensor *tensor,
                                leat_error *error) {
    if (!name || !tensor || !leat_bundle_find(bundle, name))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "expected a tensor, and a name that the bundle has");
    size_t index = 0;
    while (strcmp(bundle->tensors[index].name, name) != 0)
        index++;

    leat_named_tensor *member = &bundle->tensors[index];
    if (!leat_table_put(&bundle->by_name, member->name, strlen(name), tensor))
        return leat_out_of_memory(error);
    if (index < bundle->pin_count) {
        leat_pin_destroy(bundle->pins[index]);
        bundle->pins[index] = NULL;
    }
    leat_tensor_retain(tensor);
    leat_tensor_release(member->tensor);
    member->tensor = tensor;
    return LEAT_OK;
}

/* ---- Pinning ---- */

static void destroy_pins(leat_pin **pins, size_t count) {
    for (size_t i = 0; i < count; i++)
        leat_pin_destroy(pins[i]);
    leat_free(pins);
}

/* Pins are counted, so the new set is made whole before the old one goes. */
leat_status leat_bundle_pin(leat_bundle *bundle, leat_error *error) {
    leat_pin **pins = leat_alloc(bundle->count, sizeof *pins);
    if (!pins)
        return leat_out_of_memory(error);

    for (size_t i = 0; i < bundle->count; i++) {
        leat_status status = leat_pin_create(bundle->tensors[i].tensor, &pins[i], error);
        if (status != LEAT_OK) {
            leat_error_prefix(error, "\"%s\"", bundle->tensors[i].name);
            destroy_pins(pins, i);
            return status;
        }
    }
    leat_bundle_unpin(bundle);
    bundle->pins = pins;
    bundle->pin_count = bundle->count;
    return LEAT_OK;
}

void leat_bundle_unpin(leat_bundle *bundle) {
    destroy_pins(bundle->pins, bundle->pin_count);
    bundle->pins = NULL;
    bundle->pin_count = 0;
}

bool leat_bundle_is_pinned(const leat_bundle *bundle) {
    return bundle->pins != NULL;
}
