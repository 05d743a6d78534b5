#include "cli/print.h"

#include <inttypes.h>
#include <stdio.h>

void print_shapes(const leat_bundle *inputs) {
    for (size_t i = 0; i < leat_bundle_count(inputs); i++) {
        leat_named_tensor input = leat_bundle_tensors(inputs)[i];
        printf("%s%s %s [", i ? ", " : "", input.name,
               leat_dtype_name(leat_tensor_dtype(input.tensor)));
        for (int axis = 0; axis < leat_tensor_rank(input.tensor); axis++)
            printf("%s%" PRId64, axis ? ", " : "", leat_tensor_dims(input.tensor)[axis]);
        putchar(']');
    }
    puts(leat_bundle_count(inputs) ? "" : "none");
}

void print_pool_warnings(const leat_pool *pool) {
    for (size_t i = 0; i < leat_pool_warning_count(pool); i++)
        fprintf(stderr, "leat: warning: %s\n", leat_pool_warning(pool, i));
}

void print_model_warnings(const leat_model *model) {
    for (size_t i = 0; i < leat_model_warning_count(model); i++)
        fprintf(stderr, "leat: warning: %s\n", leat_model_warning(model, i));
    print_pool_warnings(leat_model_pool(model));
}
