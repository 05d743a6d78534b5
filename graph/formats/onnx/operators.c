/* Opset imports, and the operators that nodes name. */
#include "graph/formats/onnx/reader.h"

#include "graph/ir/body.h"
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

/* 0 if it has none. */
static int64_t imported_version(const leat_onnx *onnx, const char *domain) {
    const int64_t *version = leat_table_find(&onnx->opsets, domain, strlen(domain));
    return version ? *version : 0;
}

static leat_status read_imports(leat_onnx *onnx, leat_bytes model) {
    onnx->ends_with_import = leat_onnx_ends_with_import(model);
    if (leat_onnx_predates_imports(model))
        return add_import(onnx, (leat_bytes){0}, 1);

    for (leat_bytes import; leat_wire_next(&model, ONNX_MODEL_IMPORT, &import);)
        LEAT_TRY(add_import(onnx, read_domain(import, ONNX_IMPORT_DOMAIN),
                            leat_wire_int(import, ONNX_IMPORT_VERSION)));
    return LEAT_OK;
}

/* ---- Functions ---- */

/* The domain, the name and the overload in those fields, each terminated. A byte for an opset lies
 * just past its end. */
static leat_status make_key(leat_onnx *onnx, leat_bytes message, uint32_t domain, uint32_t name,
                            uint32_t overload, leat_bytes *key) {
    leat_bytes parts[] = {read_domain(message, domain), leat_wire_bytes(message, name),
                          leat_wire_bytes(message, overload)};
    size_t size_bytes = parts[0].size + parts[1].size + parts[2].size + LEAT_COUNT_OF(parts);
    uint8_t *next = leat_region_alloc(&onnx->scratch, size_bytes + 1, 1);
    if (!next)
        return leat_out_of_memory(onnx->error);

    *key = (leat_bytes){next, size_bytes};
    for (size_t i = 0; i < LEAT_COUNT_OF(parts); next += parts[i++].size + 1)
        if (parts[i].size > 0)
            memcpy(next, parts[i].data, parts[i].size);
    return LEAT_OK;
}

/* The standard opset of a function's nodes; or 0 for the model's. One that is older than Leat knows
 * may still name operators that have not changed since. */
static int find_own_opset(const leat_onnx *onnx, leat_bytes function) {
    int64_t own = 0;
    for (leat_bytes import; leat_wire_next(&function, ONNX_FUNCTION_IMPORT, &import);) {
        int64_t version = leat_wire_int(import, ONNX_IMPORT_VERSION);
        if (read_domain(import, ONNX_IMPORT_DOMAIN).size == 0 && version > own)
            own = version;
    }
    if (own < LEAT_OLDEST_OPSET || own == imported_version(onnx, ""))
        return 0;
    return own < LEAT_NEWEST_OPSET ? (int)own : LEAT_NEWEST_OPSET;
}

/* Its imports stand in for those that the model lacks. */
static leat_status add_function(leat_onnx *onnx, leat_bytes function) {
    leat_bytes key;
    LEAT_TRY(make_key(onnx, function, ONNX_FUNCTION_DOMAIN, ONNX_FUNCTION_NAME,
                      ONNX_FUNCTION_OVERLOAD, &key));
    const leat_bytes *earlier = leat_table_find(&onnx->functions, key.data, key.size);
    if (earlier && (earlier->size != function.size ||
                    memcmp(earlier->data, function.data, function.size) != 0))
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "function \"%s\" is defined twice",
                         leat_bytes_phrase(leat_wire_bytes(function, ONNX_FUNCTION_NAME)).chars);

    leat_bytes *kept = leat_region_copy(&onnx->scratch, &function, 1, sizeof function);
    if (!kept || !leat_table_put(&onnx->functions, key.data, key.size, kept))
        return leat_out_of_memory(onnx->error);

    for (leat_bytes import; leat_wire_next(&function, ONNX_FUNCTION_IMPORT, &import);) {
        leat_bytes domain = read_domain(import, ONNX_IMPORT_DOMAIN);
        if (!leat_table_find(&onnx->opsets, domain.data, domain.size))
            LEAT_TRY(add_import(onnx, domain, leat_wire_int(import, ONNX_IMPORT_VERSION)));
    }
    return LEAT_OK;
}

/* ---- Finding operators ---- */

static const leat_op *find_op(const leat_onnx *onnx, const leat_onnx_operator *kind, int opset) {
    return leat_registry_find(onnx->graph->registry, kind->domain, kind->name, opset);
}

static void choose_op(const leat_onnx *onnx, leat_onnx_operator *kind) {
    int oldest = kind->domain[0] ? 1 : LEAT_OLDEST_OPSET;
    if (kind->imported == 0 || kind->imported > LEAT_NEWEST_OPSET)
        kind->opset = LEAT_NEWEST_OPSET;
    else
        kind->opset = kind->imported < oldest ? oldest : (int)kind->imported;

    kind->is_constant = !kind->domain[0] && strcmp(kind->name, "Constant") == 0;
    kind->op = kind->is_constant ? NULL : find_op(onnx, kind, kind->opset);
}

leat_status leat_onnx_operator_of(leat_onnx *onnx, const leat_onnx_operator *function,
                                  leat_bytes node, leat_onnx_operator **found) {
    if (leat_wire_bytes(node, ONNX_NODE_OPERATOR).size == 0)
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "node \"%s\" names no operator",
                         leat_bytes_phrase(leat_wire_bytes(node, ONNX_NODE_NAME)).chars);

    leat_bytes key;
    LEAT_TRY(make_key(onnx, node, ONNX_NODE_DOMAIN, ONNX_NODE_OPERATOR, ONNX_NODE_OVERLOAD, &key));
    const char *domain = (const char *)key.data;
    int own_opset = function && !domain[0] ? function->own_opset : 0;
    ((uint8_t *)key.data)[key.size] = (uint8_t)own_opset;
    *found = leat_table_find(&onnx->operators, key.data, key.size + 1);
    if (*found)
        return LEAT_OK;

    leat_onnx_operator kind = {domain, domain + strlen(domain) + 1,
                               .imported = own_opset ? own_opset : imported_version(onnx, domain)};
    const leat_bytes *definition = leat_table_find(&onnx->functions, key.data, key.size);
    choose_op(onnx, &kind);
    if (definition && !kind.op && !kind.is_constant) {
        kind.definition = *definition;
        kind.own_opset = find_own_opset(onnx, *definition);
    }

    *found = leat_region_copy(&onnx->scratch, &kind, 1, sizeof kind);
    return *found && leat_table_put(&onnx->operators, key.data, key.size + 1, *found)
               ? LEAT_OK
               : leat_out_of_memory(onnx->error);
}

/* Appends at `*end` those of the nodes in that field, and of their bodies, that are new. */
static leat_status list_operators(leat_onnx *onnx, const leat_onnx_operator *function,
                                  leat_bytes message, uint32_t field, int nesting,
                                  leat_onnx_operator ***end) {
    LEAT_TRY(leat_check_nesting(nesting, onnx->error));

    for (leat_bytes node, body; leat_wire_next(&message, field, &node);) {
        leat_onnx_operator *kind;
        LEAT_TRY(leat_onnx_operator_of(onnx, function, node, &kind));
        if (kind->node_count++ == 0) {
            **end = kind;
            *end = &kind->next;
        }
        while (leat_onnx_next_body(&node, &body))
            LEAT_TRY(list_operators(onnx, function, body, ONNX_GRAPH_NODE, nesting + 1, end));
    }
    return LEAT_OK;
}

/* ---- Refusing them ---- */

enum {
    /* What the message needs besides the path and the list: the words and counts at both ends. */
    FRAME_BYTES = 128
};

static bool is_unknown(const leat_onnx_operator *kind) {
    return !kind->op && !kind->is_constant && !kind->definition.data;
}

/* Such as "com.acme.Bar (2 nodes)". The opset is named where Leat has the operator in another. */
static leat_phrase operator_phrase(const leat_onnx *onnx, const leat_onnx_operator *kind) {
    leat_phrase phrase = {0};
    leat_phrase_append(&phrase, "%.100s%s%.100s", kind->domain, kind->domain[0] ? "." : "",
                       kind->name);
    if (find_op(onnx, kind, LEAT_NEWEST_OPSET) || find_op(onnx, kind, LEAT_OLDEST_OPSET))
        leat_phrase_append(&phrase, " in opset %" PRId64,
                           kind->imported ? kind->imported : kind->opset);
    leat_phrase_append(&phrase, " (%zu node%s)", kind->node_count, kind->node_count > 1 ? "s" : "");
    return phrase;
}

static leat_status check_all_known(leat_onnx *onnx, const leat_onnx_operator *first) {
    char list[LEAT_ERROR_CAPACITY] = "";
    size_t path_bytes = leat_min_size(strlen(onnx->file->path), sizeof list / 2);
    size_t room = sizeof list - path_bytes - FRAME_BYTES;

    size_t length = 0, count = 0, listed = 0;
    for (const leat_onnx_operator *kind = first; kind; kind = kind->next) {
        if (is_unknown(kind) && strcmp(kind->domain, "com.microsoft.nchwc") == 0)
            return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED,
                             "ONNX Runtime has laid out its convolutions for one CPU "
                             "(com.microsoft.nchwc), in blocks of a size that the file does not "
                             "give; use the original model, or save it at ORT_ENABLE_EXTENDED");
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

/* ONNX Runtime takes the newest opset of these where a file imports none. */
static bool needs_no_import(const char *domain) {
    return !domain[0] || strcmp(domain, "ai.onnx.ml") == 0 || strcmp(domain, "com.microsoft") == 0;
}

/* Only the imports that nodes use matter. */
static leat_status check_opsets(leat_onnx *onnx, const leat_onnx_operator *first) {
    int64_t standard = LEAT_NEWEST_OPSET;
    for (const leat_onnx_operator *kind = first; kind; kind = kind->next) {
        if (kind->definition.data)
            continue;
        if (kind->imported == 0 && !needs_no_import(kind->domain))
            return LEAT_FAIL(onnx->error, LEAT_MALFORMED,
                             "the file is truncated or incomplete: it ends after %zu bytes; "
                             "expected an opset import of \"%s\", for %s",
                             onnx->file->size_bytes, kind->domain, kind->name);
        if (!kind->domain[0] && leat_table_find(&onnx->opsets, "", 0))
            standard = imported_version(onnx, "");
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

    for (leat_bytes rest = model, function; leat_wire_next(&rest, ONNX_MODEL_FUNCTION, &function);)
        LEAT_TRY(add_function(onnx, function));

    /* The list grows by the operators of each function that is in it. */
    leat_onnx_operator *first = NULL, **end = &first;
    LEAT_TRY(list_operators(onnx, NULL, leat_wire_bytes(model, ONNX_MODEL_GRAPH), ONNX_GRAPH_NODE,
                            0, &end));
    for (const leat_onnx_operator *kind = first; kind; kind = kind->next)
        LEAT_TRY(list_operators(onnx, kind, kind->definition, ONNX_FUNCTION_NODE, 0, &end));

    LEAT_TRY(check_all_known(onnx, first));
    return check_opsets(onnx, first);
}
