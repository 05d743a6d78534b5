#include "graph/formats/text/input_names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_NAMES = 5
};

/* The operators for which inputs in the wrong order could give a result all the same. */
static const struct {
    const char *op_name;
    const char *names[MOST_NAMES];
} signatures[] = {
    {"BatchNormalization", {"X", "scale", "B", "input_mean", "input_var"}},
    {"BitShift", {"X", "Y"}},
    {"CastLike", {"input", "target_type"}},
    {"Clip", {"input", "min", "max"}},
    {"Compress", {"input", "condition"}},
    {"Conv", {"X", "W", "B"}},
    {"Div", {"A", "B"}},
    {"Expand", {"input", "shape"}},
    {"Gather", {"data", "indices"}},
    {"GatherElements", {"data", "indices"}},
    {"GatherND", {"data", "indices"}},
    {"Gemm", {"A", "B", "C"}},
    {"Greater", {"A", "B"}},
    {"GreaterOrEqual", {"A", "B"}},
    {"GroupNormalization", {"X", "scale", "bias"}},
    {"InstanceNormalization", {"input", "scale", "B"}},
    {"LayerNormalization", {"X", "Scale", "B"}},
    {"Less", {"A", "B"}},
    {"LessOrEqual", {"A", "B"}},
    {"MatMul", {"A", "B"}},
    {"Mod", {"A", "B"}},
    {"OneHot", {"indices", "depth", "values"}},
    {"PRelu", {"X", "slope"}},
    {"Pad", {"data", "pads", "constant_value", "axes"}},
    {"Pow", {"X", "Y"}},
    {"RMSNormalization", {"X", "scale"}},
    {"Range", {"start", "limit", "delta"}},
    {"Reshape", {"data", "shape"}},
    {"ScatterElements", {"data", "indices", "updates"}},
    {"ScatterND", {"data", "indices", "updates"}},
    {"Slice", {"data", "starts", "ends", "axes", "steps"}},
    {"Sub", {"A", "B"}},
    {"Tile", {"input", "repeats"}},
    {"Where", {"condition", "X", "Y"}},
};

/* The place that the name means, or `fallback` if it means none. */
static size_t place_of(const leat_op *op, const char *name, size_t fallback) {
    if (name[0] == '_' && name[1] && !name[1 + strspn(name + 1, "0123456789")])
        return strtoul(name + 1, NULL, 10);
    if (op->facts & (LEAT_OP_FOREIGN | LEAT_OP_STAND_IN))
        return fallback;

    for (size_t i = 0; i < LEAT_COUNT_OF(signatures); i++) {
        if (strcmp(signatures[i].op_name, op->name) != 0)
            continue;
        for (size_t place = 0; place < MOST_NAMES && signatures[i].names[place]; place++)
            if (strcasecmp(signatures[i].names[place], name) == 0)
                return place;
    }
    return fallback;
}

leat_status leat_check_input_name(const leat_op *op, const char *name, size_t index,
                                  leat_error *error) {
    size_t place = place_of(op, name, index);
    if (place == index)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_MALFORMED,
                     "\"%s\" is input %zu of %s, but is written as input %zu; expected the inputs "
                     "in order, with None for one that is left out",
                     name, place, op->name, index);
}
