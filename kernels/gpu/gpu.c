#include "kernels/gpu/gpu.h"

#include "base/number.h"
#include "kernels/users.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Kernels index with int, and may step a group past the end. */
#define MOST_ELEMENTS (INT32_MAX - LEAT_GROUP_SIZE)

static const char *const type_names[] = {
    [LEAT_FLOAT32] = "float",         [LEAT_BOOL] = "unsigned char", [LEAT_INT8] = "signed char",
    [LEAT_UINT8] = "unsigned char",   [LEAT_INT16] = "short",        [LEAT_INT32] = "int",
    [LEAT_UINT16] = "unsigned short", [LEAT_UINT32] = "unsigned",    [LEAT_INT64] = "long",
    [LEAT_UINT64] = "unsigned long",
};

static const leat_gpu_op users_op = {.dtypes = LEAT_ONLY(LEAT_FLOAT32) | LEAT_ONLY(LEAT_BOOL) |
                                               LEAT_INTEGERS};

/* ---- Finding ---- */

/* NULL for an operand that the kernel does not get. */
static const leat_type *operand_type(const leat_gpu_op *op, const leat_inference *types,
                                     size_t at) {
    if (at >= LEAT_KERNEL_INPUTS)
        return at - LEAT_KERNEL_INPUTS < types->output_count
                   ? &types->outputs[at - LEAT_KERNEL_INPUTS]
                   : NULL;
    return op->host_inputs & LEAT_INPUT(at) ? NULL : leat_input_type(types, at);
}

static bool takes_operands(const leat_gpu_op *op, const leat_inference *types,
                           size_t most_outputs) {
    for (size_t at = 0; at < LEAT_KERNEL_FAULT; at++) {
        const leat_type *type = operand_type(op, types, at);
        if (type && !leat_dtype_in(type->dtype, op->dtypes ? op->dtypes : LEAT_ONLY(LEAT_FLOAT32)))
            return false;
    }
    return types->input_count <= LEAT_KERNEL_INPUTS && types->output_count <= most_outputs;
}

static bool is_for(const leat_gpu_op *own, const leat_op *op) {
    bool is_onnx = !(op->facts & (LEAT_OP_FOREIGN | LEAT_OP_STAND_IN)) && !op->domain;
    return own->name ? is_onnx && strcmp(own->name, op->name) == 0 : op->facts & LEAT_OP_ACTIVATION;
}

bool leat_gpu_find(const leat_registry *registry, leat_gpu_node *node, leat_gpu_kernel *kernel) {
    const leat_op *op = node->config.op;
    *kernel = (leat_gpu_kernel){&users_op, .user_source = leat_registry_kernel_for(registry, op)};
    if (kernel->user_source)
        return takes_operands(&users_op, node->types, LEAT_KERNEL_OUTPUTS);

    for (const leat_gpu_op *own = leat_gpu_ops; own->files[0]; own++) {
        *kernel = (leat_gpu_kernel){own, .expression = own->expression};
        if (is_for(own, op) && takes_operands(own, node->types, 1) &&
            (!own->accept || own->accept(node, kernel)))
            return true;
    }
    return false;
}

/* ---- Source ---- */

static void append_file(leat_text *text, const char *name) {
    const leat_gpu_file *file = leat_gpu_files;
    while (strcmp(file->name, name) != 0)
        file++;
    leat_text_append(text, "%s", file->text);
}

static void append_types(leat_text *text, const leat_gpu_op *op, const leat_inference *types) {
    for (size_t at = 0; at < LEAT_KERNEL_FAULT; at++) {
        const leat_type *type = operand_type(op, types, at);
        bool is_input = at < LEAT_KERNEL_INPUTS;
        leat_text_append(text, "typedef %s leat_%s_type_%zu;\n",
                         type_names[type ? type->dtype : LEAT_FLOAT32],
                         is_input ? "input" : "output", is_input ? at : at - LEAT_KERNEL_INPUTS);
    }
}

static void append_float(leat_text *text, float number) {
    if (isfinite(number))
        leat_text_append(text, "%sf", leat_float_phrase(number).chars);
    else
        leat_text_append(text, "(%s * LEAT_INFINITY)",
                         isnan(number) ? "0"
                         : number < 0  ? "-1"
                                       : "1");
}

/* A list is its items, with commas between. What is no number, or has no plain name, is left out.
 */
static void append_attribute(leat_text *text, const leat_attribute *attribute) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    leat_ints ints = {&attribute->integer, attribute->kind == LEAT_ATTRIBUTE_INT};
    leat_floats floats = {&attribute->real, attribute->kind == LEAT_ATTRIBUTE_FLOAT};
    ints = attribute->kind == LEAT_ATTRIBUTE_INTS ? attribute->ints : ints;
    floats = attribute->kind == LEAT_ATTRIBUTE_FLOATS ? attribute->floats : floats;
    if (ints.count + floats.count == 0 || attribute->name[strspn(attribute->name, letters)])
        return;

    leat_text_append(text, "#define attribute_%s ", attribute->name);
    for (size_t i = 0; i < ints.count + floats.count; i++) {
        leat_text_append(text, "%s", i ? ", " : "");
        if (ints.count > 0)
            leat_text_append(text, "(%" PRId64 ")", ints.items[i]);
        else
            append_float(text, floats.items[i]);
    }
    leat_text_append(text, "\n");
}

leat_status leat_gpu_source(const leat_gpu_kernel *kernel, const leat_gpu_node *node, char **source,
                            leat_error *error) {
    leat_text text = {0};
    append_types(&text, kernel->op, node->types);
    append_file(&text, "prelude");

    if (kernel->expression)
        leat_text_append(&text, "#define EXPRESSION %s\n", kernel->expression);
    for (size_t i = 0; i < LEAT_MOST_KERNEL_FILES && kernel->op->files[i]; i++)
        append_file(&text, kernel->op->files[i]);

    for (size_t i = 0; kernel->user_source && i < node->config.attribute_count; i++)
        append_attribute(&text, &node->config.attributes[i]);
    if (kernel->user_source)
        leat_text_append(&text, "#line 1\n%s\n", kernel->user_source);
    return leat_text_finish(&text, source, error);
}

/* ---- Launches ---- */

static leat_status describe_operand(const leat_array *array, leat_kernel_operand *operand,
                                    leat_error *error) {
    size_t bound = 1;
    for (int at = 0; at < LEAT_MAX_RANK; at++) {
        int axis = array ? at - (LEAT_MAX_RANK - array->rank) : -1;
        operand->dims[at] = axis < 0 ? 1 : (int32_t)array->dims[axis];
        bound *= axis < 0 ? 1 : leat_max_size((size_t)array->dims[axis], 1);
    }
    if (array && bound > MOST_ELEMENTS)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "shape %s is past a device's limit of %d elements in one value",
                         leat_dims_phrase(array->rank, array->dims).chars, MOST_ELEMENTS);

    operand->count = array ? (int32_t)array->count : 0;
    operand->rank = array ? array->rank : 0;
    return LEAT_OK;
}

leat_status leat_gpu_describe(const leat_gpu_kernel *kernel, const leat_call *call,
                              leat_launch *launch, leat_error *error) {
    *launch = (leat_launch){.arguments = kernel->arguments};
    leat_kernel_operand *inputs = launch->arguments.operands,
                        *outputs = inputs + LEAT_KERNEL_INPUTS;
    for (size_t i = 0; i < LEAT_KERNEL_INPUTS; i++)
        LEAT_TRY(describe_operand(leat_input(call, i), &inputs[i], error));
    for (size_t i = 0; i < LEAT_KERNEL_OUTPUTS; i++)
        LEAT_TRY(
            describe_operand(i < call->output_count ? call->outputs[i] : NULL, &outputs[i], error));

    launch->group_count = kernel->op->describe ? kernel->op->describe(call, &launch->arguments)
                                               : leat_gpu_items(call);
    return LEAT_OK;
}
