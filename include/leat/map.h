/* Maps: records go in, and results come out in order. For one thread at a time.
 *
 * Each record gets what the model gives for it alone, whatever its shapes. If an input has one axis
 * fewer than the model declares, it gets its batch axis, and that record's outputs lose theirs. */
#ifndef LEAT_MAP_H
#define LEAT_MAP_H

#include <leat/model.h>
#include <leat/status.h>
#include <leat/tensor.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct leat_map leat_map;

typedef struct leat_map_options {
    size_t size;      /* sizeof(leat_map_options) */
    const char *mask; /* as in leat_model_run_options */

    /* As in leat_run_options, for the map's whole life; the pointers are borrowed for as long. */
    double timeout_seconds;
    const leat_cancel_token *cancel_token;
    leat_trace *trace;
} leat_map_options;

/* The model is borrowed. The map sees one version of its weights, the present one. */
LEAT_API leat_status leat_map_create(leat_model *model, const leat_map_options *options,
                                     leat_map **map, leat_error *error);

/* Stops the work on records that have not been received, and waits for that. Accepts NULL. */
LEAT_API void leat_map_destroy(leat_map *map);

/* Copies one record, and never waits. LEAT_FULL means that it was not taken: receive, and push it
 * again. A record that does not suit the model is taken, and fails when it is received. */
LEAT_API leat_status leat_map_push(leat_map *map, const leat_named_tensor *inputs,
                                   size_t input_count, leat_error *error);

/* Starts on the records that wait for others to fill their slice. Receiving does that when it has
 * to; calling this after the last push does it sooner. */
LEAT_API void leat_map_flush(leat_map *map);

/* Waits for the oldest record, and gives its outputs as leat_model_run does; LEAT_END if every
 * record has been received. A record's failure names it by its number, counted from 0, and the next
 * call gives the next record. LEAT_CANCELLED and LEAT_TIMED_OUT are for good. */
LEAT_API leat_status leat_map_receive(leat_map *map, leat_tensor **outputs, leat_error *error);

/* Whether leat_map_receive would return at once, after waiting up to `seconds` for that. */
LEAT_API bool leat_map_wait_for(leat_map *map, double seconds);

#ifdef __cplusplus
}
#endif

#endif
