/* Opset imports, and the operators that nodes name. */
#include "graph/formats/onnx/reader.h"

#include "kernels/users.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static leat_bytes read_domain(leat_bytes message, uint32_t field) {
    leat_bytes domain = leat_wire_bytes(message, field);
    return leat_bytes_equal(domain, "ai.onnx") ? (leat_bytes){0} : domain;
}

/* Of several imports of one domain, the highest counts. */
static leat_status add_import(leat_onnx *onnx, leat_bytes domain, int64_t version) {
    const int64_t *earlier = leat_table_find(&onnx->opsets, domain.data, domain.size);
    if (earlier && *earlier >= version)
        return LEAT_OK;

    int64_t *kept = leat_region_copy(&onnx->scratch, &version, 1, sizeof version);
    return kept && leat_table_put(&onnx->opsets, domain.data, domain.size, kept)
               ? LEAT_OK
               : leat_out_of_memory(onnx->error);
}

static leat_status read_imports(leat_onnx *onnx, leat_bytes model) {
    if (leat_onnx_predates_imports(model))
        return add_import(onnx, (leat_bytes){0}, 1);

    for (leat_bytes import; leat_wire_next(&model, ONNX_MODEL_IMPORT, &import);)
        LEAT_TRY(add_import(onnx, read_domain(import, ONNX_IMPORT_DOMAIN),
                            leat_wire_int(import, ONNX_IMPORT_VERSION)));
    return LEAT_OK;
}

/* ---- Finding operators ---- */

static const leat_op *find_op(const leat_onnx *onnx, const leat_onnx_operator *kind, int opset) {
    return leat_registry_find(onnx->graph->registry, kind->domain, kind->name, opset);
}

static void choose_op(const leat_onnx *onnx, leat_onnx_operator *kind) {
    const int64_t *imported = leat_table_find(&onnx->opsets, kind->domain, strlen(kind->domain));
    kind->imported = imported ? *imported : 0;

    int oldest = kind->domain[0] ? 1 : LEAT_OLDEST_OPSET;
    if (!imported || *imported > LEAT_NEWEST_OPSET)
        kind->opset = LEAT_NEWEST_OPSET;
    else
        kind->opset = *imported < oldest ? oldest : (int)*imported;

    kind->is_constant = !kind->domain[0] && strcmp(kind->name, "Constant") == 0;
    kind->op = kind->is_constant ? NULL : find_op(onnx, kind, kind->opset);
}

leat_status leat_onnx_operator_of(leat_onnx *onnx, leat_bytes node, leat_onnx_operator **found) {
    leat_bytes domain = read_domain(node, ONNX_NODE_DOMAIN);
    leat_bytes name = leat_wire_bytes(node, ONNX_NODE_OPERATOR);
    if (name.size == 0)
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "node \"%s\" names no operator",
                         leat_bytes_phrase(leat_wire_bytes(node, ONNX_NODE_NAME)).chars);

    /* The key is the two strings, each terminated. */
    size_t key_bytes = domain.size + 1 + name.size + 1;
    char *key = leat_region_alloc(&onnx->scratch, key_bytes, 1);
    if (!key)
        return leat_out_of_memory(onnx->error);
    if (domain.size > 0)
        memcpy(key, domain.data, domain.size);
    memcpy(key + domain.size + 1, name.data, name.size);

    *found = leat_table_find(&onnx->operators, key, key_bytes);
    if (*found)
        return LEAT_OK;

    leat_onnx_operator kind = {.domain = key, .name = key + domain.size + 1};
    choose_op(onnx, &kind);
    *found = leat_region_copy(&onnx->scratch, &kind, 1, sizeof kind);
    return *found && leat_table_put(&onnx->operators, key, key_bytes, *found)
               ? LEAT_OK
               : leat_out_of_memory(onnx->error);
}

static leat_status list_operators(leat_onnx *onnx, leat_bytes graph, leat_onnx_operator **first) {
    *first = NULL;
    leat_onnx_operator **end = first;
    for (leat_bytes node; leat_wire_next(&graph, ONNX_GRAPH_NODE, &node);) {
        leat_onnx_operator *kind;
        LEAT_TRY(leat_onnx_operator_of(onnx, node, &kind));
        if (kind->node_count++ == 0) {
            *end = kind;
            end = &kind->next;
        }
    }
    return LEAT_OK;
}

/* ---- Refusing them ---- */

enum {
    /* What the message needs besides the path and the list: the words and counts at both ends. */
    FRAME_BYTES = 128
};

static bool is_unknown(const leat_onnx_operator *kind) {
    return !kind->op && !kind->is_constant;
}

/* Such as "com.acme.Bar (2 nodes)". The opset is named where Leat has the operator in another. */
static leat_phrase operator_phrase(const leat_onnx *onnx, const leat_onnx_operator *kind) {
    leat_phrase phrase = {0};
    leat_phrase_append(&phrase, "%.100s%s%.100s", kind->domain, kind->domain[0] ? "." : "",
                       kind->name);
    if (find_op(onnx, kind, LEAT_NEWEST_OPSET) || find_op(onnx, kind, LEAT_OLDEST_OPSET))
        leat_phrase_append(&phrase, " in opset %" PRId64, kind->imported);
    leat_phrase_append(&phrase, " (%zu node%s)", kind->node_count, kind->node_count > 1 ? "s" : "");
    return phrase;
}

static leat_status check_all_known(leat_onnx *onnx, const leat_onnx_operator *first) {
    char list[LEAT_ERROR_CAPACITY] = "";
    size_t path_bytes = leat_min_size(strlen(onnx->file->path), sizeof list / 2);
    size_t room = sizeof list - path_bytes - FRAME_BYTES;

    size_t length = 0, count = 0, listed = 0;
    for (const leat_onnx_operator *kind = first; kind; kind = kind->next) {
        if (!is_unknown(kind) || count++ > listed)
            continue;
        leat_phrase entry = operator_phrase(onnx, kind);
        if (length + strlen(entry.chars) < room)
            length += (size_t)sprintf(list + length, "%s%s", listed++ ? ", " : "", entry.chars);
    }
    if (count == 0)
        return LEAT_OK;

    if (listed < count)
        sprintf(list + length, ", and %zu more", count - listed);
    return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED, "%zu unsupported operator%s: %s", count,
                     count > 1 ? "s" : "", list);
}

/* Only the imports that nodes use matter. */
static leat_status check_opsets(leat_onnx *onnx, const leat_onnx_operator *first) {
    int64_t standard = LEAT_NEWEST_OPSET;
    for (const leat_onnx_operator *kind = first; kind; kind = kind->next) {
        if (kind->imported == 0)
            return LEAT_FAIL(onnx->error, LEAT_MALFORMED,
                             "the file is truncated or incomplete: it ends after %zu bytes; "
                             "expected an opset import of \"%s\", for %s",
                             onnx->file->size_bytes, kind->domain[0] ? kind->domain : "ai.onnx",
                             kind->name);
        if (!kind->domain[0])
            standard = kind->imported;
    }

    if (standard < LEAT_OLDEST_OPSET)
        return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED,
                         "the model has opset %" PRId64 "; expected %d or newer, to which "
                         "onnx.version_converter can raise it",
                         standard, LEAT_OLDEST_OPSET);
    if (standard > LEAT_NEWEST_OPSET)
        return leat_graph_warn(onnx->graph, onnx->error,
                               "the model has opset %" PRId64 "; its operators are taken as in "
                               "opset %d, the newest that Leat knows",
                               standard, LEAT_NEWEST_OPSET);
    return LEAT_OK;
}

leat_status leat_onnx_find_operators(leat_onnx *onnx, leat_bytes model) {
    LEAT_TRY(read_imports(onnx, model));

    leat_onnx_operator *first;
    LEAT_TRY(list_operators(onnx, leat_wire_bytes(model, ONNX_MODEL_GRAPH), &first));
    LEAT_TRY(check_all_known(onnx, first));
    return check_opsets(onnx, first);
}
