#include "graph/passes/expand/aten_arguments.h"

#include "base/number.h"
#include "graph/ir/target.h"

#include <string.h>

leat_value *leat_aten_refuse(leat_aten_call *call, const char *format, ...) {
    leat_editor *editor = call->editor;
    if (editor->status != LEAT_OK)
        return NULL;

    va_list arguments;
    va_start(arguments, format);
    leat_error_set_list(editor->error, LEAT_INVALID_ARGUMENT, format, arguments);
    va_end(arguments);
    editor->status = leat_node_blame(call->node, LEAT_INVALID_ARGUMENT, editor->error);
    return NULL;
}

/* ---- Sorting ---- */

/* Schemas call a first tensor `self` or `input`, and people use either for both. */
static bool is_same_name(const char *a, const char *b) {
    bool is_a_first = strcmp(a, "self") == 0 || strcmp(a, "input") == 0;
    return is_a_first ? strcmp(b, "self") == 0 || strcmp(b, "input") == 0 : strcmp(a, b) == 0;
}

/* The parameter of that name, or for a NULL name the first from `*next` on that is not taken. */
static bool find_parameter(leat_aten_call *call, const char *name, size_t *next) {
    leat_phrase known = {0};
    for (size_t i = name ? 0 : *next; i < LEAT_MOST_ATEN_PARAMETERS && call->parameters[i]; i++) {
        if (!leat_aten_has(call, i) && (!name || is_same_name(call->parameters[i], name))) {
            *next = i;
            return true;
        }
        leat_phrase_append(&known, "%s%s", known.chars[0] ? ", " : "", call->parameters[i]);
    }

    if (name)
        leat_aten_refuse(call, "argument \"%s\" is unknown or repeated; expected %s", name,
                         known.chars);
    else
        leat_aten_refuse(call, "it has too many inputs");
    return false;
}

void leat_aten_sort(leat_aten_call *call) {
    const leat_node *node = call->node;
    size_t found = 0, next = 0;
    for (size_t i = 0; i < node->attribute_count; i++) {
        if (find_parameter(call, node->attributes[i].name, &found)) {
            call->literals[found] = &node->attributes[i];
            call->spellings[found] = node->spelling ? node->spelling->literals[i] : NULL;
        }
    }

    for (size_t i = 0; i < node->input_count; i++) {
        const char *name = node->spelling ? node->spelling->input_names[i] : "_";
        if (name[0] == '_' && find_parameter(call, NULL, &next))
            call->values[next++] = node->inputs[i];
        else if (name[0] != '_' && find_parameter(call, name, &found))
            call->values[found] = node->inputs[i];
    }
}

/* ---- Reading ---- */

static void refuse_kind(leat_aten_call *call, size_t parameter, const char *expected) {
    leat_aten_refuse(call, "argument \"%s\" is %s; expected %s", call->parameters[parameter],
                     leat_aten_has(call, parameter) ? "of another kind" : "missing", expected);
}

leat_value *leat_aten_tensor(leat_aten_call *call, size_t parameter) {
    leat_value *value = call->values[parameter];
    if (!value || value->is_list)
        refuse_kind(call, parameter, "a tensor");
    else if (value->type.dtype == LEAT_DTYPE_UNKNOWN)
        leat_aten_refuse(call, "the rank of \"%s\" depends on data", value->name);
    return call->editor->status == LEAT_OK ? value : NULL;
}

const leat_node *leat_aten_list(leat_aten_call *call, size_t parameter) {
    const leat_value *value = call->values[parameter];
    if (!value || !leat_node_stands_for(value->producer, "prim.ListPack")) {
        refuse_kind(call, parameter, "a list from prim.ListPack");
        return NULL;
    }

    const leat_node *pack = value->producer;
    size_t count = pack->spelling ? pack->spelling->input_count : pack->input_count;
    bool is_whole = pack->attribute_count == 0 && count == pack->input_count;
    for (size_t i = 0; is_whole && i < count; i++)
        is_whole = pack->inputs[i] && !pack->inputs[i]->is_list;
    if (!is_whole)
        leat_aten_refuse(call, "list \"%s\" holds something other than tensors", value->name);
    return call->editor->status == LEAT_OK ? pack : NULL;
}

static const leat_attribute *literal(leat_aten_call *call, size_t parameter,
                                     leat_attribute_kind kind, const char *expected) {
    static const leat_attribute nothing = {.ints = {NULL, 0}};
    const leat_attribute *found = call->literals[parameter];
    if (found && found->kind == kind)
        return found;
    refuse_kind(call, parameter, expected);
    return &nothing;
}

int64_t leat_aten_int(leat_aten_call *call, size_t parameter) {
    return literal(call, parameter, LEAT_ATTRIBUTE_INT, "an integer")->integer;
}

/* An attribute is a float, but its text has all the digits. */
double leat_aten_number(leat_aten_call *call, size_t parameter) {
    if (call->literals[parameter] && call->literals[parameter]->kind == LEAT_ATTRIBUTE_INT)
        return (double)call->literals[parameter]->integer;

    double exact;
    float rounded = literal(call, parameter, LEAT_ATTRIBUTE_FLOAT, "a number")->real;
    const char *text = call->spellings[parameter];
    return text && leat_parse_double(text, &exact) ? exact : rounded;
}

leat_ints leat_aten_ints(leat_aten_call *call, size_t parameter) {
    leat_ints list = literal(call, parameter, LEAT_ATTRIBUTE_INTS, "a list of integers")->ints;
    if (list.count > LEAT_MAX_RANK)
        leat_aten_refuse(call, "argument \"%s\" has %zu sizes; the limit is %d",
                         call->parameters[parameter], list.count, LEAT_MAX_RANK);
    return call->editor->status == LEAT_OK ? list : (leat_ints){0};
}

const char *leat_aten_string(leat_aten_call *call, size_t parameter) {
    const char *string = literal(call, parameter, LEAT_ATTRIBUTE_STRING, "a string")->string;
    return string ? string : "";
}
