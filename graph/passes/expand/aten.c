/* PyTorch's common operators, lowered to ONNX's. It comes before all other passes, and after the
 * inputs' types are known, since PyTorch's results depend on them.
 *
 * A literal takes its tensor's type, and integers become float32 where PyTorch would make them
 * floats. Two tensors of different types are refused rather than promoted. */
#include "graph/ir/target.h"
#include "graph/passes/expand/aten_arguments.h"
#include "graph/passes/passes.h"

#include <inttypes.h>

static bool is_float(const leat_value *value) {
    return leat_dtype_in(value->type.dtype, LEAT_FLOATS);
}

static leat_value *cast(leat_aten_call *call, leat_value *x, leat_dtype dtype) {
    return leat_emit(call->editor, "Cast", LEAT_VALUES(x),
                     LEAT_ATTRIBUTES(leat_int_attribute("to", dtype)));
}

static leat_value *as_float(leat_aten_call *call, leat_value *x) {
    return !x || is_float(x) ? x : cast(call, x, LEAT_FLOAT32);
}

static leat_value *apply(leat_aten_call *call, const char *op_name, leat_value *a, leat_value *b) {
    return leat_emit(call->editor, op_name, LEAT_VALUES(a, b), LEAT_NO_ATTRIBUTES);
}

/* ---- Arithmetic ---- */

enum {
    SELF,
    OTHER,
    OPTION /* alpha, or rounding_mode */
};

static bool is_real(const leat_aten_call *call, size_t parameter) {
    return call->literals[parameter] && call->literals[parameter]->kind == LEAT_ATTRIBUTE_FLOAT;
}

/* A tensor, or a number in the type of `like`. */
static leat_value *operand(leat_aten_call *call, size_t parameter, const leat_value *like) {
    if (!call->literals[parameter] || !like)
        return leat_aten_tensor(call, parameter);

    leat_dtype dtype = like->type.dtype;
    leat_value *scalar = leat_emit_constant(call->editor, &(leat_type){.dtype = dtype});
    if (scalar && is_float(like))
        leat_store_double(dtype, scalar->tensor->array.data, 0, leat_aten_number(call, parameter));
    else if (scalar)
        leat_store_int64(dtype, scalar->tensor->array.data, 0, leat_aten_int(call, parameter));
    return scalar;
}

static bool is_half(const leat_value *value) {
    return value && (value->type.dtype == LEAT_FLOAT16 || value->type.dtype == LEAT_BFLOAT16);
}

/* PyTorch applies a number to 16-bit floats in float32, where 1e5 is finite and 1e-8 is not 0. */
static leat_value *widen(leat_aten_call *call, leat_value *x) {
    return is_half(x) ? cast(call, x, LEAT_FLOAT32) : x;
}

static leat_value *combine(leat_aten_call *call, const char *op_name, leat_value *x) {
    leat_value *other = operand(call, OTHER, x);
    if (!leat_aten_has(call, OPTION) || leat_aten_number(call, OPTION) == 1)
        return apply(call, op_name, x, other);

    bool widens = is_half(x) && is_half(other) && x->type.dtype == other->type.dtype;
    other = widens ? widen(call, other) : other;
    other = apply(call, "Mul", other, operand(call, OPTION, other));
    return widens ? cast(call, apply(call, op_name, widen(call, x), other), x->type.dtype)
                  : apply(call, op_name, x, other);
}

static leat_value *lower_arithmetic(leat_aten_call *call, const char *op_name) {
    leat_value *x = leat_aten_tensor(call, SELF);
    if (is_half(x) && call->literals[OTHER])
        return cast(call, combine(call, op_name, widen(call, x)), x->type.dtype);
    return combine(call, op_name, is_real(call, OTHER) ? as_float(call, x) : x);
}

static leat_value *lower_div(leat_aten_call *call, const char *op_name) {
    if (leat_aten_has(call, OPTION))
        return leat_aten_refuse(call, "a rounding_mode is not supported");

    leat_value *x = as_float(call, leat_aten_tensor(call, SELF));
    if (is_half(x) && call->literals[OTHER])
        return cast(call, combine(call, op_name, widen(call, x)), x->type.dtype);
    return apply(call, op_name, x, as_float(call, operand(call, OTHER, x)));
}

static leat_value *lower_same_type(leat_aten_call *call, const char *op_name) {
    leat_value *x = leat_aten_tensor(call, SELF);
    return apply(call, op_name, x, call->parameters[OTHER] ? leat_aten_tensor(call, OTHER) : NULL);
}

static leat_value *lower_to_float(leat_aten_call *call, const char *op_name) {
    return apply(call, op_name, as_float(call, leat_aten_tensor(call, SELF)), NULL);
}

/* ---- Layers ---- */

static leat_value *lower_gelu(leat_aten_call *call, const char *op_name) {
    leat_attribute approximate = {"approximate", LEAT_ATTRIBUTE_STRING,
                                  .string =
                                      leat_aten_has(call, 1) ? leat_aten_string(call, 1) : "none"};
    return leat_emit(call->editor, op_name, LEAT_VALUES(leat_aten_tensor(call, SELF)), &approximate,
                     1);
}

/* Gemm takes its weights as PyTorch stores them, so they are packed straight from their file. */
static leat_value *lower_linear(leat_aten_call *call, const char *op_name) {
    leat_value *x = leat_aten_tensor(call, 0), *weight = leat_aten_tensor(call, 1);
    leat_value *bias = leat_aten_has(call, 2) ? leat_aten_tensor(call, 2) : NULL;
    if (!x || !weight)
        return NULL;
    if (weight->type.rank > 2)
        return leat_aten_refuse(call, "weight has %d axes; expected 1 or 2", weight->type.rank);

    leat_value *product = x->type.rank >= 2 && weight->type.rank == 2
                              ? leat_emit(call->editor, op_name, LEAT_VALUES(x, weight),
                                          LEAT_ATTRIBUTES(leat_int_attribute("transB", 1)))
                              : apply(call, "MatMul", x, apply(call, "Transpose", weight, NULL));
    return bias ? apply(call, "Add", product, bias) : product;
}

static leat_value *lower_softmax(leat_aten_call *call, const char *op_name) {
    leat_value *x = leat_aten_tensor(call, SELF);
    leat_attribute axis = leat_int_attribute("axis", leat_aten_int(call, 1));
    if (leat_aten_has(call, 2))
        x = cast(call, x, (leat_dtype)leat_aten_int(call, 2));
    if (leat_aten_has(call, 3) && leat_aten_int(call, 3))
        x = cast(call, x, LEAT_FLOAT32);
    return leat_emit(call->editor, op_name, LEAT_VALUES(x), &axis, 1);
}

/* Whether the value's last sizes could be `sizes`. */
static bool may_end_with(const leat_value *value, leat_ints sizes) {
    int first = value->type.rank - (int)sizes.count;
    for (size_t i = 0; first >= 0 && i < sizes.count; i++)
        if (leat_dim_differs(value->type.dims[(size_t)first + i], leat_dim_of(sizes.items[i])))
            return false;
    return first >= 0;
}

/* Ones of the normalised shape, which make the operator check that shape. */
static leat_value *unit_scale(leat_aten_call *call, leat_dtype dtype, leat_ints sizes) {
    leat_type type = {.dtype = dtype, .rank = (int)sizes.count};
    for (size_t i = 0; i < sizes.count; i++)
        type.dims[i] = leat_dim_of(sizes.items[i]);

    leat_value *ones = leat_emit_constant(call->editor, &type);
    for (size_t i = 0; ones && i < ones->tensor->array.count; i++)
        leat_store_double(dtype, ones->tensor->array.data, i, 1);
    return ones;
}

static leat_value *lower_layer_norm(leat_aten_call *call, const char *op_name) {
    leat_value *x = leat_aten_tensor(call, 0);
    leat_ints sizes = leat_aten_ints(call, 1);
    if (!x || sizes.count == 0)
        return leat_aten_refuse(call, "normalized_shape is empty");

    leat_value *scale =
        leat_aten_has(call, 2) ? leat_aten_tensor(call, 2) : unit_scale(call, x->type.dtype, sizes);
    leat_value *bias = leat_aten_has(call, 3) ? leat_aten_tensor(call, 3) : NULL;
    const leat_value *operands[] = {x, scale, bias};
    for (size_t i = 0; i < LEAT_COUNT_OF(operands); i++)
        if (operands[i] && !may_end_with(operands[i], sizes))
            return leat_aten_refuse(call,
                                    "\"%s\" has shape %s; expected it to end with normalized_shape",
                                    operands[i]->name, leat_shape_phrase(&operands[i]->type).chars);

    leat_attribute epsilon = {"epsilon", LEAT_ATTRIBUTE_FLOAT,
                              .real = leat_aten_has(call, 4) ? (float)leat_aten_number(call, 4)
                                                             : 1e-5F};
    return leat_emit(call->editor, op_name, LEAT_VALUES(x, scale, bias),
                     LEAT_ATTRIBUTES(leat_int_attribute("axis", -(int64_t)sizes.count), epsilon));
}

/* ---- Shapes and lists ---- */

static leat_value *lower_view(leat_aten_call *call, const char *op_name) {
    leat_value *x = leat_aten_tensor(call, SELF);
    leat_ints sizes = leat_aten_ints(call, 1);
    leat_dim dims[LEAT_MAX_RANK];
    (void)op_name;
    for (size_t i = 0; i < sizes.count; i++)
        dims[i] = leat_dim_of(sizes.items[i]);
    return leat_emit_reshape(call->editor, x, dims, (int)sizes.count);
}

static leat_value *lower_permute(leat_aten_call *call, const char *op_name) {
    leat_value *x = leat_aten_tensor(call, SELF);
    leat_ints axes = leat_aten_ints(call, 1);
    int64_t perm[LEAT_MAX_RANK];
    (void)op_name;
    if (x && axes.count != (size_t)x->type.rank)
        return leat_aten_refuse(call, "dims has %zu axes; expected %d", axes.count, x->type.rank);

    for (size_t i = 0; i < axes.count; i++) {
        perm[i] = axes.items[i] < 0 ? axes.items[i] + (int64_t)axes.count : axes.items[i];
        if (perm[i] < 0)
            return leat_aten_refuse(call, "dims has %" PRId64 "; expected at least -%zu",
                                    axes.items[i], axes.count);
    }
    return leat_emit_transpose(call->editor, x, perm, (int)axes.count);
}

static leat_value *lower_cat(leat_aten_call *call, const char *op_name) {
    const leat_node *pack = leat_aten_list(call, 0);
    leat_attribute axis =
        leat_int_attribute("axis", leat_aten_has(call, 1) ? leat_aten_int(call, 1) : 0);
    return pack ? leat_emit(call->editor, op_name, pack->inputs, pack->input_count, &axis, 1)
                : NULL;
}

static leat_value *lower_unpack(leat_aten_call *call, const char *op_name) {
    const leat_node *pack = leat_aten_list(call, 0), *node = call->node;
    (void)op_name;
    if (!pack)
        return NULL;
    if (pack->input_count != node->output_count)
        return leat_aten_refuse(call, "it has %zu outputs; expected %zu, as in the list",
                                node->output_count, pack->input_count);

    for (size_t i = 1; i < node->output_count; i++)
        leat_replace(call->editor, node->outputs[i], pack->inputs[i]);
    return pack->inputs[0];
}

/* ---- The table ---- */

typedef struct lowering {
    const char *name;
    leat_value *(*lower)(leat_aten_call *call, const char *op_name); /* gives the first output */
    const char *op_name;
    const char *parameters[LEAT_MOST_ATEN_PARAMETERS];
} lowering;

static const lowering lowerings[] = {
    {"aten.add", lower_arithmetic, "Add", {"self", "other", "alpha"}},
    {"aten.sub", lower_arithmetic, "Sub", {"self", "other", "alpha"}},
    {"aten.mul", lower_arithmetic, "Mul", {"self", "other"}},
    {"aten.div", lower_div, "Div", {"self", "other", "rounding_mode"}},
    {"aten.relu", lower_same_type, "Relu", {"self"}},
    {"aten.gelu", lower_gelu, "Gelu", {"self", "approximate"}},
    {"aten.sigmoid", lower_to_float, "Sigmoid", {"self"}},
    {"aten.tanh", lower_to_float, "Tanh", {"self"}},
    {"aten.matmul", lower_same_type, "MatMul", {"self", "other"}},
    {"aten.linear", lower_linear, "Gemm", {"input", "weight", "bias"}},
    {"aten.softmax", lower_softmax, "Softmax", {"self", "dim", "dtype"}},
    {"aten._softmax", lower_softmax, "Softmax", {"self", "dim", "dtype", "half_to_float"}},
    {"aten.layer_norm",
     lower_layer_norm,
     "LayerNormalization",
     {"input", "normalized_shape", "weight", "bias", "eps", "cudnn_enable"}},
    {"aten.cat", lower_cat, "Concat", {"tensors", "dim"}},
    {"aten.view", lower_view, NULL, {"self", "size"}},
    {"aten.reshape", lower_view, NULL, {"self", "shape"}},
    {"aten.permute", lower_permute, NULL, {"self", "dims"}},
    {"prim.ListUnpack", lower_unpack, NULL, {"input"}},
};

static const lowering *find_lowering(const leat_node *node) {
    for (size_t i = 0; node->op->facts & LEAT_OP_STAND_IN && i < LEAT_COUNT_OF(lowerings); i++)
        if (leat_node_stands_for(node, lowerings[i].name))
            return &lowerings[i];
    return NULL;
}

/* A ListPack goes when its readers have. */
bool leat_node_is_unknown(const leat_node *node) {
    return node->op->facts & LEAT_OP_STAND_IN && !find_lowering(node) &&
           !leat_node_stands_for(node, "prim.ListPack");
}

/* No list may outlast this pass: only the lowerings read one. */
static void check_lists(leat_editor *editor, const leat_node *node) {
    leat_aten_call call = {.editor = editor, .node = node};
    if (leat_node_stands_for(node, "prim.ListPack") && node->output_count > 1)
        leat_aten_refuse(&call, "it has %zu outputs; expected one list", node->output_count);

    for (size_t i = 0; !(node->op->facts & LEAT_OP_STAND_IN) && i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->is_list)
            leat_aten_refuse(&call, "\"%s\" is a list; expected a tensor", node->inputs[i]->name);
}

void leat_lower_aten(leat_editor *editor, const leat_node *node) {
    const lowering *found = find_lowering(node);
    check_lists(editor, node);
    if (!found)
        return;

    leat_aten_call call = {.editor = editor, .node = node, .parameters = found->parameters};
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i]->is_list || (i > 0 && found->lower != lower_unpack))
            leat_aten_refuse(&call, "output \"%s\" is not a tensor that it gives",
                             node->outputs[i]->name);

    leat_aten_sort(&call);
    leat_replace(editor, node->outputs[0], found->lower(&call, found->op_name));
}
