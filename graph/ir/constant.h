/* Constants. A large one stays in its file until something needs its bytes, so that weights which
 * are packed are never in memory twice. */
#ifndef LEAT_GRAPH_IR_CONSTANT_H
#define LEAT_GRAPH_IR_CONSTANT_H

#include "graph/ir/graph.h"

/* The value takes its own reference to the tensor. */
leat_status leat_graph_insert_constant(leat_graph *graph, const char *name, leat_tensor *tensor,
                                       leat_value **value, leat_error *error);

/* A constant of `array`'s type and shape, whose bytes lie in one of the graph's files. The caller
 * has checked that they lie within it. */
leat_status leat_graph_insert_stored(leat_graph *graph, const char *name, const leat_array *array,
                                     const leat_file *file, size_t offset, leat_value **value,
                                     leat_error *error);

/* The same, but float32, although `array` and the file may have floats of 16 bits. */
leat_status leat_graph_insert_widened(leat_graph *graph, const char *name, const leat_array *array,
                                      const leat_file *file, size_t offset, leat_value **value,
                                      leat_error *error);

/* A constant vector of bytes that has a constant's nibbles in pairs. It stays in their file. */
leat_status leat_graph_insert_pairs(leat_graph *graph, const leat_value *nibbles,
                                    leat_value **pairs, leat_error *error);

/* Reads some whole elements of such a constant, unchecked. Both counts are of the constant's own
 * bytes. */
leat_status leat_stored_read(const leat_stored *stored, size_t offset, void *into,
                             size_t size_bytes, leat_error *error);

/* These make an input or a constant into one like those above. Its readers are inferred again when
 * the graph is compiled. */
void leat_constant_set(leat_graph *graph, leat_value *value, leat_tensor *tensor);
leat_status leat_constant_set_stored(leat_graph *graph, leat_value *value, const leat_array *array,
                                     const leat_file *file, size_t offset, leat_error *error);

/* Likewise, with the type and bytes of a constant of any graph whose files outlast this one. */
void leat_constant_share(leat_graph *graph, leat_value *value, const leat_value *original);

/* Has a constant's bytes, which stay the same, be those in a mapped file. They are aligned there.
 * Nibbles stay where they are, since the file would have to have them in pairs.
 */
leat_status leat_constant_map(leat_graph *graph, leat_value *value, const leat_file *file,
                              size_t offset, leat_error *error);

/* Whether `array` has the value's type, as far as that is known. */
leat_status leat_check_weight(const leat_value *value, const leat_array *array, leat_error *error);

static inline bool leat_is_constant(const leat_value *value) {
    return value && value->kind == LEAT_VALUE_CONSTANT;
}

/* A new reference to the constant's bytes. If they are read from a file, that is checked against
 * the first reading. Once the graph is no longer edited, any thread may call it. */
leat_status leat_constant_fetch(const leat_value *value, leat_tensor **tensor, leat_error *error);

/* The same into the caller's memory, for a constant that is only in its file. */
static inline bool leat_constant_needs_reading(const leat_value *value) {
    return !value->tensor &&
           (!value->stored->is_mapped || leat_dtype_in(value->type.dtype, LEAT_NIBBLES));
}
leat_status leat_constant_read(const leat_value *value, const leat_array *into, leat_error *error);

/* Gives the first reading to each constant of a graph and its bodies that has had none, so that
 * later ones need not go by the file's date. Any thread may call it, as the last. */
leat_status leat_constants_note(const leat_graph *graph, leat_error *error);

/* Keeps the bytes in memory, as `type.data`. */
leat_status leat_constant_load(leat_value *value, leat_error *error);

/* Lets go of the bytes of a constant that is no longer used. */
void leat_constant_drop(leat_value *value);

#endif
