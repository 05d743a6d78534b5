/* Users' operators: registries, and the plugins that fill them. */
#include "kernels/registry.h"

#include "base/file.h"
#include "base/list.h"
#include "base/refcount.h"

#include <dlfcn.h>
#include <string.h>

struct leat_registry {
    leat_refcount references;
    leat_region region;
    LEAT_LIST_OF(const leat_op *) ops;
};

leat_status leat_registry_create(leat_registry **registry, leat_error *error) {
    *registry = leat_alloc(1, sizeof **registry);
    if (!*registry)
        return leat_out_of_memory(error);
    atomic_init(&(*registry)->references, 1);
    return LEAT_OK;
}

leat_registry *leat_registry_retain(leat_registry *registry) {
    if (registry)
        leat_refcount_retain(&registry->references);
    return registry;
}

void leat_registry_destroy(leat_registry *registry) {
    if (!registry || !leat_refcount_release(&registry->references))
        return;
    leat_free(registry->ops.items);
    leat_region_deinit(&registry->region);
    leat_free(registry);
}

const leat_op *leat_registry_find(const leat_registry *registry, const char *domain,
                                  const char *name, int opset) {
    for (size_t i = 0; registry && i < registry->ops.count; i++)
        if (leat_op_matches(registry->ops.items[i], domain, name, opset))
            return registry->ops.items[i];
    return strcmp(domain, LEAT_OWN_DOMAIN) == 0 ? NULL : leat_find_op(domain, name, opset);
}

/* ---- Adding ---- */

/* NULL if it has none. */
static const char *find_flaw(const leat_op *op) {
    bool is_view = op->facts & LEAT_OP_VIEW;
    if (op->facts & ~(unsigned)LEAT_OP_PUBLIC_FACTS)
        return "it has a fact that this version of Leat does not know";
    if (!op->shape)
        return "it has no shape rule";
    if (!op->run && !is_view)
        return "it has no `run`; expected one, unless it is a view";
    if (op->min_inputs < 0 || op->max_inputs < op->min_inputs || op->max_outputs < 0 ||
        op->phase_count < 0)
        return "a count is negative, or min_inputs is above max_inputs";
    if (is_view && (op->min_inputs == 0 || op->max_outputs > 1))
        return "it is a view; expected an input, and one output";
    if (!op->pack != !op->packed_bytes || !op->pack != !op->packed_inputs)
        return "expected all or none of pack, packed_bytes and packed_inputs";
    return NULL;
}

static bool is_taken(const leat_registry *registry, const leat_op *op) {
    for (size_t i = 0; i < registry->ops.count; i++) {
        const leat_op *other = registry->ops.items[i];
        int first_common = op->since > other->since ? op->since : other->since;
        const char *domain = op->domain ? op->domain : "";
        if (leat_op_matches(op, domain, op->name, first_common) &&
            leat_op_matches(other, domain, op->name, first_common))
            return true;
    }
    return false;
}

/* Fields that an older caller lacks are zero; those that only a newer one has must be. */
static leat_status read_descriptor(leat_op *own, const leat_op *op, size_t op_size,
                                   leat_error *error) {
    const size_t first_size = offsetof(leat_op, run) + sizeof op->run;
    if (!op || op_size < first_size || op_size > 4 * sizeof *op)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the descriptor is NULL, or its size is not sizeof(leat_op)");
    for (size_t i = sizeof *op; i < op_size; i++)
        if (((const char *)op)[i] != 0)
            return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                             "an operator sets a field that Leat %s does not have", LEAT_VERSION);

    *own = (leat_op){0};
    memcpy(own, op, leat_min_size(op_size, sizeof *op));
    if (!own->name || !own->name[0] || strchr(own->name, '.'))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "an operator is named \"%s\"; expected a name without a dot, apart from "
                         "its domain",
                         own->name ? own->name : "");
    return LEAT_OK;
}

leat_status leat_registry_add(leat_registry *registry, const leat_op *op, size_t op_size,
                              leat_error *error) {
    leat_op own;
    LEAT_TRY(read_descriptor(&own, op, op_size, error));
    const char *flaw = is_taken(registry, &own) ? "the registry has it already" : find_flaw(&own);
    if (flaw)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "operator \"%s\": %s", own.name, flaw);

    own.facts |= LEAT_OP_FOREIGN;
    const leat_op *kept = leat_region_copy(&registry->region, &own, 1, sizeof own);
    return kept && LEAT_APPEND(registry->ops, kept) ? LEAT_OK : leat_out_of_memory(error);
}

/* ---- Plugins ---- */

static leat_status call_plugin(leat_registry *registry, const char *path, leat_error *error) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return LEAT_FAIL(error, LEAT_FAILED, "%s", dlerror());

    leat_status (*add_operators)(leat_registry *, leat_error *) =
        (leat_status(*)(leat_registry *, leat_error *))dlsym(library, "leat_plugin_register");
    leat_error own = {.message = "its leat_plugin_register failed"};
    leat_status status =
        add_operators ? add_operators(registry, &own)
                      : LEAT_FAIL(&own, LEAT_MALFORMED, "it does not export leat_plugin_register");
    dlclose(library);
    return status == LEAT_OK ? LEAT_OK : LEAT_FAIL(error, status, "%s", own.message);
}

leat_status leat_registry_load(leat_registry *registry, const char *path, leat_error *error) {
    if (!path)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the plugin's path is NULL");
    leat_file *file; /* opened for the message and the status alone */
    LEAT_TRY(leat_file_open(path, &file, error));
    leat_file_close(file);

    /* The loader would look for a bare name in the system's folders, not in this one. */
    char *full_path;
    leat_text text = {0};
    leat_text_append(&text, "%s%s", strchr(path, '/') ? "" : "./", path);
    LEAT_TRY(leat_text_finish(&text, &full_path, error));

    size_t count_before = registry->ops.count;
    leat_status status = call_plugin(registry, full_path, error);
    leat_free(full_path);
    if (status != LEAT_OK) {
        registry->ops.count = count_before;
        leat_error_prefix(error, "plugin \"%s\"", path);
    }
    return status;
}
