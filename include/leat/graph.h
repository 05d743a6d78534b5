/* Graphs of operators: built, parsed or read, then sealed; and frames, which hold their values.
 *
 * One thread builds a graph. It keeps its first failure for leat_graph_seal to report, so the calls
 * that take no leat_error need no checks. Once sealed it is immutable, and any thread may compile
 * it into models. All names, shapes and attributes are copied. */
#ifndef LEAT_GRAPH_H
#define LEAT_GRAPH_H

#include <leat/op.h>
#include <leat/status.h>
#include <leat/tensor.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct leat_graph leat_graph;
typedef struct leat_frame leat_frame;

/* Values are numbered from 0 as they are made. No pass changes a number. */
typedef uint32_t leat_value_id;

#define LEAT_NO_VALUE UINT32_MAX

enum {
    LEAT_UNKNOWN_RANK = -1,
    LEAT_FREE_DIM = -1,

    /* The version of ONNX's operators that a name without one means. It never changes. */
    LEAT_DEFAULT_OPSET = 29
};

typedef enum leat_memory_mode {
    LEAT_MEMORY_DEFAULT = 0,  /* planned, for a graph; its graph's, for a model */
    LEAT_MEMORY_PLANNED = 1,  /* one arena, in which values that are never alive together share */
    LEAT_MEMORY_NO_REUSE = 2, /* one arena, with the values end to end; there is no sizing pass */
    LEAT_MEMORY_DYNAMIC = 3,  /* each value is allocated, and freed after its last consumer */
} leat_memory_mode;

typedef struct leat_graph_options {
    size_t size; /* sizeof(leat_graph_options) */
    leat_memory_mode memory_mode;
    leat_registry *registry; /* users' operators; the graph takes its own reference */
} leat_graph_options;

/* ---- Making graphs. None of the three is sealed yet. ---- */

LEAT_API leat_status leat_graph_create(const leat_graph_options *options, leat_graph **graph,
                                       leat_error *error);

/* A text graph; errors give the line and column. Unknown operators fail only when they are
 * compiled. */
LEAT_API leat_status leat_graph_parse(const char *text, const leat_graph_options *options,
                                      leat_graph **graph, leat_error *error);

/* An ONNX model, a text graph, a pack or a TVM graph, whichever the file holds; or the graph inside
 * a TVM library, if the registry has loaded that. A pack stays mapped, and the first installs a
 * handler for SIGBUS: see docs/reference/packs.md.
 *
 * A file named config.json is a Hugging Face checkpoint, whose weights lie beside that path as it
 * is given; so is a .safetensors file with a config.json beside it. See
 * docs/reference/pretrained.md. Of a folder, it reads the first that there is of onnx/model.onnx,
 * model.onnx and config.json. */
LEAT_API leat_status leat_graph_read(const char *path, const leat_graph_options *options,
                                     leat_graph **graph, leat_error *error);

/* Drops the caller's reference; models and frames have their own. Accepts NULL. */
LEAT_API void leat_graph_destroy(leat_graph *graph);

/* ---- Building. Every value has a name of its own. A failure gives LEAT_NO_VALUE. ---- */

/* A size may be LEAT_FREE_DIM. Free sizes with the same entry in `dim_names` are expected to be
 * equal, and a model is compiled once more for inputs in which they are not; the list, or an entry,
 * may be NULL. With LEAT_UNKNOWN_RANK, and then LEAT_DTYPE_UNKNOWN if you like, a model is compiled
 * anew for each element type and rank that it is given. */
LEAT_API leat_value_id leat_graph_add_input(leat_graph *graph, const char *name, leat_dtype dtype,
                                            int rank, const int64_t *dims,
                                            const char *const *dim_names);

/* The graph takes its own reference to the tensor, whose elements must not change afterwards. */
LEAT_API leat_value_id leat_graph_add_weight(leat_graph *graph, const char *name,
                                             leat_tensor *tensor);

typedef struct leat_node_options {
    size_t size; /* sizeof(leat_node_options) */
    const leat_attribute *attributes;
    size_t attribute_count;

    /* For a node of several outputs: the names of those after the first. */
    const char *const *more_outputs;
    size_t more_output_count;
} leat_node_options;

/* Adds `name` = `op`(`inputs`), works out its shapes, and gives its first output; any others have
 * the next numbers. `op` is spelt as in a text graph: "Add", "Softmax.11", "com.acme.Scale",
 * "aten.relu". An optional input that is left out is LEAT_NO_VALUE. */
LEAT_API leat_value_id leat_graph_add_node(leat_graph *graph, const char *name, const char *op,
                                           const leat_value_id *inputs, size_t input_count,
                                           const leat_node_options *options);

/* An output may be an input or a weight, and may be added twice. */
LEAT_API void leat_graph_add_output(leat_graph *graph, leat_value_id value);

/* Makes the input `name` a weight, or gives the weight `name` other elements. The tensor must have
 * the type that is declared, and is kept as for leat_graph_add_weight. */
LEAT_API void leat_graph_bind_weight(leat_graph *graph, const char *name, leat_tensor *tensor);

/* The same for each tensor of a .safetensors file that an input or weight is named for: "fc.weight"
 * goes to fc.weight, fc_weight, p_fc_weight or b_fc_weight. It fails if none is, or if some are
 * not and the graph would keep weights that they may be meant for. The file stays open. A TVM
 * .params file will do too. */
LEAT_API void leat_graph_bind_weights_from(leat_graph *graph, const char *path);

/* Puts nodes on a device, named as for leat_device_find when a model is made; copies are inserted
 * where they are needed. If `nodes` is the name of a node or of its output, the device must be able
 * to run it. Otherwise it is a pattern for such names, as in a shell, and those nodes that the
 * device cannot run stay on the CPU. It fails if none matches. A later call goes before an earlier
 * one. */
LEAT_API void leat_graph_place(leat_graph *graph, const char *nodes, const char *device);

LEAT_API leat_status leat_graph_seal(leat_graph *graph, leat_error *error);

/* ---- Looking at a graph ---- */

LEAT_API size_t leat_graph_value_count(const leat_graph *graph);

/* LEAT_NO_VALUE for no such name, and NULL for no such value. The string is borrowed from the
 * graph. */
LEAT_API leat_value_id leat_graph_find(const leat_graph *graph, const char *name);
LEAT_API const char *leat_graph_value_name(const leat_graph *graph, leat_value_id value);

/* Weights are not among the inputs of a sealed graph. An index past the count gives LEAT_NO_VALUE.
 */
LEAT_API size_t leat_graph_input_count(const leat_graph *graph);
LEAT_API leat_value_id leat_graph_input(const leat_graph *graph, size_t index);
LEAT_API size_t leat_graph_output_count(const leat_graph *graph);
LEAT_API leat_value_id leat_graph_output(const leat_graph *graph, size_t index);

/* As a text graph, which has no types, and has weights as inputs. It fails on an attribute that
 * text cannot hold, such as a tensor. Free `*text` with leat_string_free. */
LEAT_API leat_status leat_graph_print(const leat_graph *graph, char **text, leat_error *error);

/* ---- Frames: a slot for each value of a graph. For one thread at a time. ---- */

typedef enum leat_slot_mode {
    LEAT_SLOT_OWNED = 0,    /* the frame takes its own reference */
    LEAT_SLOT_BORROWED = 1, /* it takes none: the caller keeps the tensor while it is in the slot */
    LEAT_SLOT_PERSISTENT = 2, /* owned, and stays through releasing, clearing and moving */
} leat_slot_mode;

/* It needs only a sealed graph, whose operators need not exist. Weights are in persistent slots. */
LEAT_API leat_status leat_frame_create(leat_graph *graph, leat_frame **frame, leat_error *error);

/* Accepts NULL. */
LEAT_API void leat_frame_destroy(leat_frame *frame);

/* Replaces what the slot holds; a NULL tensor empties it. A weight's slot is refused. */
LEAT_API leat_status leat_frame_set(leat_frame *frame, leat_value_id value, leat_tensor *tensor,
                                    leat_slot_mode mode, leat_error *error);

/* `*tensor` is borrowed from the slot, and is NULL for an empty one. A weight may have to be read
 * from its file first; it must not be written to. */
LEAT_API leat_status leat_frame_get(leat_frame *frame, leat_value_id value, leat_tensor **tensor,
                                    leat_error *error);

/* These empty one slot, or all, but leave those that are persistent. */
LEAT_API void leat_frame_release(leat_frame *frame, leat_value_id value);
LEAT_API void leat_frame_clear(leat_frame *frame);

/* Gives the caller a reference to each of the graph's outputs, in order, and empties their slots.
 * One that is also an input, or is persistent, is shared and stays; one that comes twice is shared
 * between the two. If any slot is empty it fails, moves nothing and gives NULLs. */
LEAT_API leat_status leat_frame_move_outputs(leat_frame *frame, leat_tensor **outputs,
                                             leat_error *error);

/* Of the weights in its slots: 0 for the graph's own, or that of its last run; -1 if it has none.
 */
LEAT_API int64_t leat_frame_weight_version(const leat_frame *frame);

#ifdef __cplusplus
}
#endif

#endif
