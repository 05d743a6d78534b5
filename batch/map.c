/* The door for a stream of records. A map is a ring of record batches: the caller fills one, starts
 * it as a request, and takes results from the oldest. */
#include "base/options.h"
#include "batch/batch_sizer.h"
#include "batch/forecast.h"
#include "batch/queue.h"
#include "batch/tuning.h"

#include <leat/map.h>

#include <string.h>

typedef struct map_slot {
    leat_record_batch inputs, outputs;
    size_t input_bytes;
    size_t charged_bytes; /* of the budget */

    leat_request request;
    leat_ticket ticket; /* once it has ended, a failure here is the whole batch's */
    enum {
        UNSTARTED,
        STARTED,
        ENDED
    } state;
} map_slot;

struct leat_map {
    leat_engine engine;
    leat_request_queue *queue;
    leat_run_limits limits;
    leat_batch_sizer sizer;
    leat_array *arrays; /* the record that is being pushed */

    map_slot *slots;
    size_t slot_count;
    size_t oldest, open; /* count up; those from `oldest` until `open` have been closed */
    size_t wanted_bytes; /* for the open one */

    size_t charged_bytes, most_bytes;
    size_t closed_count, received_count; /* records */
    size_t taken, group, taken_of_group; /* records of the oldest */
};

static map_slot *slot_at(const leat_map *map, size_t index) {
    return &map->slots[index % map->slot_count];
}

/* ---- Computing ---- */

/* A short batch is prepared here, so that it may share a slice. */
static void start_slot(leat_map *map, map_slot *slot, bool is_short) {
    leat_ticket *ticket = &slot->ticket;
    leat_status status = is_short ? leat_request_prepare(&slot->request, &ticket->error) : LEAT_OK;
    if (status != LEAT_OK) {
        ticket->status = leat_request_finish(&slot->request, status, &ticket->error);
        slot->state = ENDED;
    } else if (leat_request_queue_start(map->queue, ticket, NULL) == LEAT_OK) {
        slot->state = STARTED;
    }
}

/* One that is not started is computed by the thread that comes to receive it. */
static void close_slot(leat_map *map, bool starts) {
    bool is_alone = map->oldest == map->open;
    map_slot *slot = slot_at(map, map->open++);
    slot->request = (leat_request){&map->engine,   &slot->inputs,         map->closed_count,
                                   &slot->outputs, .limits = map->limits, .is_alone = is_alone};
    map->closed_count += slot->inputs.record_count;

    size_t full_bytes = atomic_load_explicit(&map->sizer.full_bytes, memory_order_relaxed);
    bool is_short = slot->input_bytes < leat_min_size(map->wanted_bytes, full_bytes);
    slot->request.is_alone &= is_short || slot->inputs.record_count == 1;
    slot->ticket = (leat_ticket){.request = &slot->request};
    if (starts)
        start_slot(map, slot, is_short);
}

static bool has_open_records(const leat_map *map) {
    return map->open - map->oldest < map->slot_count &&
           slot_at(map, map->open)->inputs.record_count > 0;
}

void leat_map_flush(leat_map *map) {
    if (has_open_records(map))
        close_slot(map, true);
}

static void end_slot(leat_map *map, map_slot *slot) {
    leat_ticket *ticket = &slot->ticket;
    if (slot->state == STARTED) {
        leat_request_queue_leave(ticket);
        ticket->status = leat_request_finish(&slot->request, ticket->status, &ticket->error);
    } else {
        ticket->status = leat_request_perform(&slot->request, &ticket->error);
    }
    leat_batch_sizer_learn(&map->sizer, slot->input_bytes, slot->request.batch_share);
    slot->state = ENDED;
}

/* The newest first, so that none of them starts in the place of one that has stopped. All are told
 * before any is awaited, since even one that has not begun needs a free worker to end. */
static void stop_all(leat_map *map) {
    for (size_t i = map->open; i > map->oldest; i--)
        if (slot_at(map, i - 1)->state == STARTED)
            leat_request_queue_abandon(&slot_at(map, i - 1)->ticket);
    for (size_t i = map->oldest; i < map->open; i++)
        if (slot_at(map, i)->state == STARTED)
            end_slot(map, slot_at(map, i));
}

/* Nothing may be at work once the caller has been told. */
static leat_status check_limits(leat_map *map, leat_error *error) {
    leat_status status = leat_limits_check(&map->limits, error);
    if (status != LEAT_OK)
        stop_all(map);
    return status;
}

/* ---- Beginning and end ---- */

static leat_status build(leat_map *map, leat_model *model, const leat_map_options *given,
                         leat_error *error) {
    leat_map_options options;
    LEAT_TRY(leat_options_read(&options, sizeof options, given, error));
    map->limits = (leat_run_limits){options.cancel_token, .trace = options.trace};
    LEAT_TRY(leat_limits_set_timeout(&map->limits, options.timeout_seconds, error));
    LEAT_TRY(leat_engine_init(&map->engine, model, options.mask, error));
    LEAT_TRY(leat_request_queue_of(model, &map->queue, error));

    map->most_bytes = leat_waiting_room(&map->engine);
    map->sizer.worker_count = leat_pool_worker_count(model->pool);
    size_t slot_count = LEAT_BATCHES_PER_WORKER * map->sizer.worker_count + 1;
    map->arrays = leat_alloc(map->engine.input_count, sizeof *map->arrays);
    map->slots = leat_alloc(slot_count, sizeof *map->slots);
    if (!map->arrays || !map->slots)
        return leat_out_of_memory(error);

    map->slot_count = slot_count;
    for (map_slot *slot = map->slots; slot < map->slots + slot_count; slot++) {
        LEAT_TRY(leat_record_batch_init(&slot->inputs, map->engine.input_count, error));
        LEAT_TRY(leat_record_batch_init(&slot->outputs, map->engine.output_count, error));
    }
    return LEAT_OK;
}

leat_status leat_map_create(leat_model *model, const leat_map_options *options, leat_map **map,
                            leat_error *error) {
    *map = leat_alloc(1, sizeof **map);
    leat_status status = *map ? build(*map, model, options, error) : leat_out_of_memory(error);
    if (status != LEAT_OK) {
        leat_map_destroy(*map);
        *map = NULL;
    }
    return status;
}

void leat_map_destroy(leat_map *map) {
    if (!map)
        return;
    stop_all(map);
    for (size_t i = 0; i < map->slot_count; i++) {
        leat_record_batch_deinit(&map->slots[i].inputs);
        leat_record_batch_deinit(&map->slots[i].outputs);
    }
    leat_free(map->slots);
    leat_free(map->arrays);
    leat_engine_deinit(&map->engine);
    leat_free(map);
}

/* ---- Pushing ---- */

/* A batch's first record stands for the rest: in what they cost, until some have been computed,
 * and in how much larger their outputs are. */
static void size_up(leat_map *map, map_slot *slot, size_t record_bytes) {
    leat_forecast forecast = {0};
    bool is_sized = atomic_load_explicit(&map->sizer.full_bytes, memory_order_relaxed) > 0;
    if (!is_sized || map->engine.model->recipe.budget.is_given)
        leat_forecast_record(&map->engine, map->arrays, &forecast, NULL);
    if (!is_sized)
        leat_batch_sizer_learn(&map->sizer, record_bytes, forecast.batch_share);

    map->wanted_bytes = leat_batch_sizer_next(&map->sizer, SIZE_MAX);
    slot->charged_bytes =
        leat_divide_up(map->wanted_bytes, record_bytes) * (record_bytes + forecast.output_bytes);
    map->charged_bytes += slot->charged_bytes;
}

static size_t bytes_of(const leat_named_tensor *inputs, size_t count) {
    size_t total = 0;
    for (size_t i = 0; inputs && i < count; i++)
        total += inputs[i].tensor ? leat_tensor_size_bytes(inputs[i].tensor) : 0;
    return total;
}

/* A record that fills a batch by itself has one of its own, in which its rows may be cut apart. */
leat_status leat_map_push(leat_map *map, const leat_named_tensor *inputs, size_t input_count,
                          leat_error *error) {
    LEAT_TRY(check_limits(map, error));
    if (bytes_of(inputs, input_count) >= map->wanted_bytes)
        leat_map_flush(map);

    bool is_over_budget = map->charged_bytes > map->most_bytes && !has_open_records(map);
    if (map->open - map->oldest == map->slot_count || is_over_budget)
        return LEAT_FAIL(error, LEAT_FULL, "the map is full; receive a result first");

    map_slot *slot = slot_at(map, map->open);
    LEAT_TRY(leat_engine_put(&map->engine, inputs, input_count, map->arrays, &slot->inputs, error));

    /* Even a record without elements takes room. */
    slot->input_bytes = leat_record_batch_bytes(&slot->inputs) + slot->inputs.messages.length +
                        slot->inputs.record_count;
    if (slot->inputs.record_count == 1)
        size_up(map, slot, slot->input_bytes);
    if (slot->input_bytes >= map->wanted_bytes)
        close_slot(map, true);
    return LEAT_OK;
}

/* ---- Receiving ---- */

static leat_status copy_outputs(const leat_map *map, const leat_record_batch *batch,
                                leat_tensor **outputs, leat_error *error) {
    const leat_record_group *group = &batch->groups.items[map->group];
    if (group->status != LEAT_OK)
        return LEAT_FAIL(error, group->status, "%s", leat_record_batch_message(batch, group));

    for (size_t i = 0; i < batch->port_count; i++) {
        leat_array array = leat_record_batch_array(batch, map->group, map->taken_of_group, i);
        LEAT_TRY(leat_tensor_of_array(&array, &outputs[i], error));
    }
    return LEAT_OK;
}

static void move_on(leat_map *map, map_slot *slot) {
    map->received_count++;
    if (slot->ticket.status == LEAT_OK &&
        ++map->taken_of_group == slot->outputs.groups.items[map->group].count) {
        map->group++;
        map->taken_of_group = 0;
    }
    if (++map->taken < slot->inputs.record_count)
        return;

    map->oldest++;
    map->taken = map->group = 0;
    map->charged_bytes -= slot->charged_bytes;
    slot->state = UNSTARTED;
    leat_record_batch_clear(&slot->inputs);
}

/* With nothing else in flight, the open batch is all that there is to wait for. */
static void close_if_last(leat_map *map, bool starts) {
    if (map->oldest == map->open && has_open_records(map))
        close_slot(map, starts);
}

leat_status leat_map_receive(leat_map *map, leat_tensor **outputs, leat_error *error) {
    memset(outputs, 0, map->engine.output_count * sizeof *outputs);
    LEAT_TRY(check_limits(map, error));
    close_if_last(map, false);
    map_slot *slot = slot_at(map, map->oldest);
    if (map->oldest < map->open && slot->state != ENDED)
        end_slot(map, slot);

    LEAT_TRY(check_limits(map, error));
    if (map->oldest == map->open)
        return LEAT_FAIL(error, LEAT_END, "every record has been received");

    leat_status status =
        slot->ticket.status == LEAT_OK
            ? copy_outputs(map, &slot->outputs, outputs, error)
            : LEAT_FAIL(error, slot->ticket.status, "%s", slot->ticket.error.message);
    if (status != LEAT_OK)
        leat_error_prefix(error, "record %zu", map->received_count);
    for (size_t i = 0; status != LEAT_OK && i < map->engine.output_count; i++) {
        leat_tensor_release(outputs[i]);
        outputs[i] = NULL;
    }
    move_on(map, slot);
    return status;
}

bool leat_map_wait_for(leat_map *map, double seconds) {
    close_if_last(map, true);
    map_slot *slot = slot_at(map, map->oldest);
    return slot->state != STARTED || leat_limits_check(&map->limits, NULL) != LEAT_OK ||
           leat_request_queue_wait_for(&slot->ticket, seconds);
}
