/* A node's attributes, and how an operator reads them. */
#ifndef LEAT_KERNELS_ATTRIBUTE_H
#define LEAT_KERNELS_ATTRIBUTE_H

#include "devices/tensor.h"

typedef enum leat_attribute_kind {
    LEAT_ATTRIBUTE_OTHER, /* a kind that no operator reads */
    LEAT_ATTRIBUTE_INT,
    LEAT_ATTRIBUTE_FLOAT,
    LEAT_ATTRIBUTE_STRING,
    LEAT_ATTRIBUTE_INTS,
    LEAT_ATTRIBUTE_FLOATS,
    LEAT_ATTRIBUTE_TENSOR,
} leat_attribute_kind;

typedef struct leat_ints {
    const int64_t *items;
    size_t count;
} leat_ints;

typedef struct leat_floats {
    const float *items;
    size_t count;
} leat_floats;

typedef struct leat_attribute {
    const char *name;
    leat_attribute_kind kind;
    union {
        int64_t integer;
        float real;
        const char *string;
        leat_ints ints;
        leat_floats floats;
        const leat_array *tensor;
    };
} leat_attribute;

enum {
    LEAT_MAX_ATTRIBUTES = 64
};

typedef struct leat_config {
    const struct leat_op *op;
    int opset;
    void *params; /* may keep pointers into the attributes */
    leat_error *error;

    const leat_attribute *attributes;
    size_t attribute_count;
    uint64_t read;      /* a bit for each attribute */
    leat_status status; /* of the first reader that failed */
} leat_config;

/* These need no checks: an attribute of the wrong kind gives the fallback, and fails the node
 * afterwards. So does one that was never asked for, since ignoring it could give a wrong number. */
int64_t leat_config_int(leat_config *config, const char *name, int64_t fallback);
float leat_config_float(leat_config *config, const char *name, float fallback);
const char *leat_config_string(leat_config *config, const char *name, const char *fallback);
leat_ints leat_config_ints(leat_config *config, const char *name); /* NULL items if absent */
leat_floats leat_config_floats(leat_config *config, const char *name);
const leat_array *leat_config_tensor(leat_config *config, const char *name);

/* The index of a string in `words`, which ends with NULL and starts with the default. */
int leat_config_word(leat_config *config, const char *name, const char *const *words);

bool leat_config_has(const leat_config *config, const char *name);
void leat_config_require(leat_config *config, const char *name);
void leat_config_ignore(leat_config *config, const char *name);

/* Calls the operator's `configure`, and reports what the readers above have found. */
leat_status leat_configure(leat_config *config);

#endif
