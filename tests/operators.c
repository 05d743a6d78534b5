/* Prints docs/reference/operators.md, from the registry. */
#include "base/list.h"
#include "kernels/gpu/gpu.h"
#include "kernels/registry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char introduction[] =
    "# Operators\n"
    "\n"
    "This page is printed by `build/tests/list_operators`, and a test keeps it current.\n"
    "[Models](models.md) says what is refused, and where Leat differs from ONNX Runtime.\n"
    "`Constant` and a model's own functions are taken in by the reader.\n";

static const char *domain_of(const leat_op *op) {
    return op->domain ? op->domain : "";
}

static int compare_names(const leat_op *a, const leat_op *b) {
    int order = strcmp(domain_of(a), domain_of(b));
    return order ? order : strcmp(a->name, b->name);
}

static int compare(const void *a, const void *b) {
    const leat_op *first = *(const leat_op *const *)a, *second = *(const leat_op *const *)b;
    int order = compare_names(first, second);
    return order ? order : first->since - second->since;
}

static bool has_device_kernel(const leat_op *op) {
    for (const leat_gpu_op *own = leat_gpu_ops; own->files[0] && !op->domain; own++)
        if (own->name ? strcmp(own->name, op->name) == 0 : op->facts & LEAT_OP_ACTIVATION)
            return true;
    return false;
}

/* From its earliest descriptor to its latest. */
static void print_row(const leat_op *first, const leat_op *last) {
    int oldest = first->domain ? 1 : LEAT_OLDEST_OPSET;
    printf("| `%s` | %d", first->name, first->since > oldest ? first->since : oldest);
    if (last->until)
        printf(" to %d", last->until);
    else
        printf(" on");
    printf(" | %s |\n", has_device_kernel(last) ? "yes" : "");
}

int main(void) {
    LEAT_LIST_OF(const leat_op *) ops = {0};
    bool is_whole = true;
    for (const leat_op *const *family = leat_op_families; *family; family++)
        for (const leat_op *op = *family; op->name && is_whole; op++)
            is_whole = strcmp(domain_of(op), LEAT_OWN_DOMAIN) == 0 || LEAT_APPEND(ops, op);
    if (!ops.items)
        return EXIT_FAILURE;
    qsort(ops.items, ops.count, sizeof *ops.items, compare);

    fputs(introduction, stdout);
    for (size_t first = 0, last = 0; first < ops.count; first = ++last) {
        const leat_op *op = ops.items[first];
        if (first == 0 || strcmp(domain_of(op), domain_of(ops.items[first - 1])) != 0)
            printf("\n## %s\n\n| Operator | Opsets | Device kernel |\n|---|---|---|\n",
                   op->domain ? op->domain : "ai.onnx");
        while (last + 1 < ops.count && compare_names(ops.items[last + 1], op) == 0)
            last++;
        print_row(op, ops.items[last]);
    }
    leat_free(ops.items);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
