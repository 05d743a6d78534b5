/* Operators on accelerators. The kernels are the .cl files here, for OpenCL and CUDA alike. */
#ifndef LEAT_KERNELS_GPU_GPU_H
#define LEAT_KERNELS_GPU_GPU_H

#include "devices/launch.h"
#include "kernels/op.h"

/* A node, as far as it is known when a model is compiled. */
typedef struct leat_gpu_node {
    leat_config config; /* for reading its attributes again */
    const leat_inference *types;
} leat_gpu_node;

typedef struct leat_gpu_kernel leat_gpu_kernel;

enum {
    LEAT_MOST_KERNEL_FILES = 3
};

typedef struct leat_gpu_op {
    const char *name; /* NULL for any activation */
    const char *files[LEAT_MOST_KERNEL_FILES];
    const char *expression; /* for map.cl */
    leat_dtypes dtypes;     /* of its operands on the device; 0 for float32 alone */
    uint32_t host_inputs;   /* which only `describe` and the shape rule read */
    bool can_fault;

    /* Whether it takes the node; it sets the arguments that never change. Optional. */
    bool (*accept)(leat_gpu_node *node, leat_gpu_kernel *kernel);

    /* Sets the others, and gives the number of groups; by default an item for each element. */
    size_t (*describe)(const leat_call *call, leat_kernel_arguments *arguments);
} leat_gpu_op;

/* The kernel of one node. */
struct leat_gpu_kernel {
    const leat_gpu_op *op;
    const char *expression;
    const char *user_source; /* in place of the files; or NULL */
    leat_kernel_arguments arguments;
};

/* The groups that have an item for each element of output 0. */
static inline size_t leat_gpu_items(const leat_call *call) {
    return leat_max_size(leat_divide_up(call->outputs[0]->count, LEAT_GROUP_SIZE), 1);
}

/* The built-in ones, which end with one that has no file. */
extern const leat_gpu_op leat_gpu_ops[];

/* The text of a .cl file of this folder, by its name without that ending. The build embeds them. */
typedef struct leat_gpu_file {
    const char *name, *text;
} leat_gpu_file;

extern const leat_gpu_file leat_gpu_files[];

/* The user's kernel if the registry, which may be NULL, has one; else Leat's. False for none. */
bool leat_gpu_find(const leat_registry *registry, leat_gpu_node *node, leat_gpu_kernel *kernel);

/* All that the device is to compile, to be freed with leat_free. */
leat_status leat_gpu_source(const leat_gpu_kernel *kernel, const leat_gpu_node *node, char **source,
                            leat_error *error);

/* Fills all of a launch but its memories and offsets. */
leat_status leat_gpu_describe(const leat_gpu_kernel *kernel, const leat_call *call,
                              leat_launch *launch, leat_error *error);

#endif
