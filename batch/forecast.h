/* What records will take, for those who have yet to read them. */
#ifndef LEAT_BATCH_FORECAST_H
#define LEAT_BATCH_FORECAST_H

#include "batch/engine.h"

typedef struct leat_forecast {
    double batch_share;  /* of a stream's batch; see leat_batch_share */
    size_t output_bytes; /* as far as they are known */
} leat_forecast;

/* For one record of these shapes. `outputs`, which may be NULL, receives the shapes of its outputs,
 * with their batch axes; zeroed where they depend on data. False if the record would fail. */
bool leat_forecast_record(const leat_engine *engine, const leat_array *inputs,
                          leat_forecast *forecast, leat_array *outputs);

/* These refuse what the budget has no room for: that many bytes, or a batch of these shapes that is
 * to run as one. Until the engine is settled, the first refuses nothing and the second may not be
 * called. */
leat_status leat_check_room_for_bytes(const leat_engine *engine, size_t size_bytes,
                                      leat_error *error);
leat_status leat_check_room_for_whole(const leat_engine *engine, const leat_array *inputs,
                                      leat_error *error);

/* The bytes that records in flight may take. */
size_t leat_waiting_room(const leat_engine *engine);

#endif
