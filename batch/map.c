/* A map is a ring of batches. The caller fills one, starts it as a run of its own, and takes
 * results from the oldest. */
#include "base/options.h"
#include "batch/batch_sizer.h"
#include "batch/mapper.h"
#include "jobs/tuning.h"

#include <leat/map.h>

#include <string.h>

typedef struct map_slot {
    leat_map *map;
    leat_record_batch inputs, outputs;
    leat_mapping mapping;
    size_t input_bytes;
    size_t charged_bytes; /* of the budget */

    leat_run *run; /* NULL if it has ended, or could not be started */
    bool has_ended;
    leat_error fault; /* of the whole batch; its status is LEAT_OK if there is none */
} map_slot;

struct leat_map {
    leat_mapper mapper;
    leat_run_limits terms;
    leat_batch_sizer sizer;
    leat_array *arrays; /* the record that is being pushed */

    map_slot *slots;
    size_t slot_count;
    size_t oldest, open; /* count up; those from `oldest` until `open` have been started */
    size_t wanted_bytes; /* for the open one */

    size_t charged_bytes, most_bytes;
    size_t closed_count, received_count; /* records */
    size_t taken, group, taken_of_group; /* records of the oldest */
};

static map_slot *slot_at(const leat_map *map, size_t index) {
    return &map->slots[index % map->slot_count];
}

/* ---- Beginning and end ---- */

static leat_status build(leat_map *map, leat_model *model, const leat_map_options *given,
                         leat_error *error) {
    leat_map_options options;
    LEAT_TRY(leat_options_read(&options, sizeof options, given, error));
    map->terms = (leat_run_limits){options.cancel_token, .trace = options.trace};
    LEAT_TRY(leat_limits_set_timeout(&map->terms, options.timeout_seconds, error));
    LEAT_TRY(leat_mapper_init(&map->mapper, model, options.mask, error));

    map->most_bytes = leat_mapper_waiting_room(&map->mapper);
    map->sizer.worker_count = leat_pool_worker_count(model->pool);
    size_t slot_count = LEAT_BATCHES_PER_WORKER * map->sizer.worker_count + 1;
    map->arrays = leat_alloc(map->mapper.input_count, sizeof *map->arrays);
    map->slots = leat_alloc(slot_count, sizeof *map->slots);
    if (!map->arrays || !map->slots)
        return leat_out_of_memory(error);

    map->slot_count = slot_count;
    for (map_slot *slot = map->slots; slot < map->slots + slot_count; slot++) {
        slot->map = map;
        slot->mapping = (leat_mapping){&slot->inputs, .outputs = &slot->outputs};
        LEAT_TRY(leat_record_batch_init(&slot->inputs, map->mapper.input_count, error));
        LEAT_TRY(leat_record_batch_init(&slot->outputs, map->mapper.output_count, error));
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
    for (size_t i = 0; i < map->slot_count; i++)
        if (map->slots[i].run)
            leat_run_cancel(map->slots[i].run);

    for (size_t i = 0; i < map->slot_count; i++) {
        leat_run_destroy(map->slots[i].run);
        leat_record_batch_deinit(&map->slots[i].inputs);
        leat_record_batch_deinit(&map->slots[i].outputs);
    }
    leat_free(map->slots);
    leat_free(map->arrays);
    leat_mapper_deinit(&map->mapper);
    leat_free(map);
}

/* ---- Computing ---- */

static leat_status compute(leat_task *task, void *context) {
    map_slot *slot = context;
    leat_error error;
    if (leat_mapper_run(&slot->map->mapper, &slot->mapping, task, &error) != LEAT_OK)
        return leat_task_fail(task, error.status, "%s", error.message);
    leat_batch_sizer_learn(&slot->map->sizer, slot->input_bytes, slot->mapping.slice_count);
    return LEAT_OK;
}

static leat_status compute_here(leat_task *task, void *context, size_t begin, size_t end) {
    (void)begin, (void)end;
    return compute(task, context);
}

/* One that is not started is computed by the thread that comes to receive it. */
static void close_slot(leat_map *map, bool starts) {
    map_slot *slot = slot_at(map, map->open++);
    slot->mapping.first_number = map->closed_count;
    map->closed_count += slot->inputs.record_count;

    leat_run_options options = leat_limits_options(&map->terms, NULL);
    if (starts)
        leat_pool_submit(map->mapper.model->pool, "map", compute, slot, &options, &slot->run, NULL);
}

static bool has_open_records(const leat_map *map) {
    return map->open - map->oldest < map->slot_count &&
           slot_at(map, map->open)->inputs.record_count > 0;
}

void leat_map_flush(leat_map *map) {
    if (has_open_records(map))
        close_slot(map, true);
}

static void finish(leat_map *map, map_slot *slot) {
    leat_run_options options = leat_limits_options(&map->terms, NULL);
    slot->fault.status = slot->run ? leat_run_wait(slot->run, &slot->fault)
                                   : leat_parallel_for(map->mapper.model->pool, "map", 1,
                                                       compute_here, slot, &options, &slot->fault);
    leat_run_destroy(slot->run);
    slot->run = NULL;
    slot->has_ended = true;
}

/* Nothing may be at work once the caller has been told. */
static leat_status check_terms(leat_map *map, leat_error *error) {
    leat_status status = leat_limits_check(&map->terms, error);
    for (size_t i = map->oldest; status != LEAT_OK && i < map->open; i++)
        if (slot_at(map, i)->run)
            finish(map, slot_at(map, i));
    return status;
}

/* ---- Pushing ---- */

/* A batch's first record stands for the rest: in what they cost, until some have been computed,
 * and in how much larger their outputs are. */
static void size_up(leat_map *map, map_slot *slot, size_t record_bytes) {
    leat_forecast forecast = {0};
    bool is_paced = atomic_load_explicit(&map->sizer.slice_bytes, memory_order_relaxed) > 0;
    if (!is_paced || map->mapper.model->recipe.budget.is_given)
        leat_mapper_forecast(&map->mapper, map->arrays, &forecast, NULL);
    if (!is_paced)
        leat_batch_sizer_learn(&map->sizer, record_bytes, forecast.slice_count);

    map->wanted_bytes = leat_batch_sizer_next(&map->sizer, SIZE_MAX);
    slot->charged_bytes =
        leat_divide_up(map->wanted_bytes, record_bytes) * (record_bytes + forecast.output_bytes);
    map->charged_bytes += slot->charged_bytes;
}

leat_status leat_map_push(leat_map *map, const leat_named_tensor *inputs, size_t input_count,
                          leat_error *error) {
    LEAT_TRY(check_terms(map, error));
    bool is_over_budget = map->charged_bytes > map->most_bytes && !has_open_records(map);
    if (map->open - map->oldest == map->slot_count || is_over_budget)
        return LEAT_FAIL(error, LEAT_FULL, "the map is full; receive a result first");

    map_slot *slot = slot_at(map, map->open);
    LEAT_TRY(leat_mapper_put(&map->mapper, inputs, input_count, map->arrays, &slot->inputs, error));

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
    if (slot->fault.status == LEAT_OK &&
        ++map->taken_of_group == slot->outputs.groups.items[map->group].count) {
        map->group++;
        map->taken_of_group = 0;
    }
    if (++map->taken < slot->inputs.record_count)
        return;

    map->oldest++;
    map->taken = map->group = 0;
    map->charged_bytes -= slot->charged_bytes;
    slot->has_ended = slot->mapping.is_alone = false;
    leat_record_batch_clear(&slot->inputs);
}

/* With nothing else in flight, the open batch is all that there is to wait for. */
static void close_if_last(leat_map *map, bool starts) {
    if (map->oldest < map->open || !has_open_records(map))
        return;
    slot_at(map, map->open)->mapping.is_alone = true;
    close_slot(map, starts);
}

leat_status leat_map_receive(leat_map *map, leat_tensor **outputs, leat_error *error) {
    memset(outputs, 0, map->mapper.output_count * sizeof *outputs);
    close_if_last(map, false);
    map_slot *slot = slot_at(map, map->oldest);
    if (map->oldest < map->open && !slot->has_ended)
        finish(map, slot);

    LEAT_TRY(check_terms(map, error));
    if (map->oldest == map->open)
        return LEAT_FAIL(error, LEAT_END, "every record has been received");

    leat_status status = slot->fault.status == LEAT_OK
                             ? copy_outputs(map, &slot->outputs, outputs, error)
                             : LEAT_FAIL(error, slot->fault.status, "%s", slot->fault.message);
    if (status != LEAT_OK)
        leat_error_prefix(error, "record %zu", map->received_count);
    for (size_t i = 0; status != LEAT_OK && i < map->mapper.output_count; i++) {
        leat_tensor_release(outputs[i]);
        outputs[i] = NULL;
    }
    move_on(map, slot);
    return status;
}

bool leat_map_wait_for(leat_map *map, double seconds) {
    close_if_last(map, true);
    leat_run *run = slot_at(map, map->oldest)->run;
    return !run || leat_run_wait_for(run, seconds, NULL) != LEAT_PENDING;
}
