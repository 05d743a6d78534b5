/* Running LSTM, GRU and RNN. One product projects the inputs of all steps. Then each direction and
 * block of records goes through the steps alone, with one product for the block's hidden states.
 *
 * The workspace holds what the products have prepared, and then the projections. */
#include "kernels/ops/recurrent/network.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static leat_network running_network(const leat_call *call) {
    leat_network net = leat_network_of(call);
    const int64_t *x = call->inputs[LEAT_RECURRENT_X]->dims;
    net.steps = (size_t)x[net.params->batch_first];
    net.batch = (size_t)x[!net.params->batch_first];
    return net;
}

/* ---- Projections ---- */

static float *projections(const leat_network *net, size_t way) {
    float *first = (float *)((char *)net->call->workspace + net->products->prepared_bytes(net));
    return first + way * net->steps * net->batch * net->width;
}

static leat_stage_product projection_of(const leat_network *net, size_t way) {
    return (leat_stage_product){net, way, LEAT_OF_INPUT, .rows = net->steps * net->batch};
}

static size_t projection_tiles(const leat_network *net) {
    leat_stage_product product = projection_of(net, 0);
    return product.rows ? net->products->tiles(&product) : 0;
}

static void project(const leat_network *net, size_t way, leat_span tiles, void *scratch) {
    leat_stage_product product = projection_of(net, way);
    product.x = leat_fused_input(net->call, LEAT_RECURRENT_X);
    product.y = projections(net, way);
    net->products->run(&product, tiles, scratch);
}

/* ---- Cells ---- */

/* Some records on their way in one direction. The arrays are in scratch, with a row for each. */
typedef struct block {
    const leat_network *net;
    const leat_cpu *cpu;
    size_t way, first, count;
    const leat_gate_function *f, *g, *h;
    float *hidden;
    float *cell; /* or a GRU's state after the reset */
    float *gates, *reset_gates;
    const float *projections;
    void *product_scratch;
} block;

static void apply(const block *b, const leat_gate_function *function, const float *x, float *y,
                  size_t count) {
    if (!function->plain)
        b->cpu->activate(&function->tuned, x, y, count);
    else
        for (size_t i = 0; i < count; i++)
            y[i] = function->plain(x[i], function->tuned.alpha, function->tuned.beta);
}

static void open_gates(const block *b, const leat_gate_function *function, float *x, size_t count) {
    float clip = b->net->params->clip;
    if (clip < INFINITY)
        b->cpu->activate(&(leat_activation){LEAT_CLAMP, -clip, clip}, x, x, count);
    apply(b, function, x, x, count);
}

static void add(const block *b, float *sums, const float *x, size_t count) {
    b->cpu->arithmetic(LEAT_ADD, sums, 1, x, 1, sums, count);
}

static void add_products(float *sums, const float *a, const float *b, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        sums[i] += a[i] * b[i];
}

static void step_rnn(const block *b, size_t row, const float *projected) {
    size_t size = b->net->hidden;
    float *hidden = b->hidden + row * size;
    b->cpu->arithmetic(LEAT_ADD, b->gates + row * size, 1, projected, 1, hidden, size);
    open_gates(b, b->f, hidden, size);
}

static void step_lstm(const block *b, size_t row, const float *projected) {
    size_t size = b->net->hidden;
    float *input = b->gates + row * b->net->width, *output = input + size;
    float *forget = output + size, *update = forget + size, *cell = b->cell + row * size;
    const float *peepholes = leat_fused_input(b->net->call, LEAT_RECURRENT_PEEPHOLES);

    add(b, input, projected, b->net->width);
    if (peepholes) {
        peepholes += b->way * 3 * size;
        add_products(input, peepholes, cell, size);
        add_products(forget, peepholes + 2 * size, cell, size);
        open_gates(b, b->f, input, size);
        open_gates(b, b->f, forget, size);
    } else {
        open_gates(b, b->f, input, 3 * size);
    }
    if (b->net->params->couples_gates)
        b->cpu->arithmetic(LEAT_SUB, &(float){1}, 0, input, 1, forget, size);
    open_gates(b, b->g, update, size);

#pragma omp simd
    for (size_t i = 0; i < size; i++)
        cell[i] = forget[i] * cell[i] + input[i] * update[i];

    if (peepholes) {
        add_products(output, peepholes + size, cell, size);
        open_gates(b, b->f, output, size);
    }
    apply(b, b->h, cell, update, size);
    b->cpu->arithmetic(LEAT_MUL, output, 1, update, 1, b->hidden + row * size, size);
}

static float *gru_gates(const block *b, size_t row) {
    return b->gates + row * b->net->sizes[LEAT_OF_STATE].columns;
}

/* Opens the first two gates, and resets the state or else its product. */
static void reset_gru(const block *b, size_t row, const float *projected) {
    size_t size = b->net->hidden;
    float *gates = gru_gates(b, row), *reset = gates + size;
    add(b, gates, projected, 2 * size);
    open_gates(b, b->f, gates, 2 * size);

    if (b->net->params->resets_late)
        b->cpu->arithmetic(LEAT_MUL, reset, 1, reset + size, 1, b->reset_gates + row * size, size);
    else
        b->cpu->arithmetic(LEAT_MUL, reset, 1, b->hidden + row * size, 1, b->cell + row * size,
                           size);
}

static void update_gru(const block *b, size_t row, const float *projected) {
    size_t size = b->net->hidden;
    const float *keep = gru_gates(b, row);
    float *update = b->reset_gates + row * size, *hidden = b->hidden + row * size;
    add(b, update, projected + 2 * size, size);
    open_gates(b, b->g, update, size);

#pragma omp simd
    for (size_t i = 0; i < size; i++)
        hidden[i] = (1 - keep[i]) * update[i] + keep[i] * hidden[i];
}

/* ---- Steps ---- */

static size_t length_of(const block *b, size_t row) {
    return (size_t)leat_stated_length(b->net, b->first + row);
}

/* Where a record's step lies in its sequence. Steps past its length are padding, and stay put. */
static size_t time_of(const block *b, size_t row, size_t step) {
    size_t length = length_of(b, row);
    bool reverses = b->net->params->direction == LEAT_REVERSE || b->way == 1;
    return reverses && step < length ? length - 1 - step : step;
}

static void multiply(const block *b, leat_stage stage, const float *states, float *gates) {
    const leat_network_products *products = b->net->products;
    leat_stage_product product = {b->net, b->way, stage, b->count, states, gates};
    products->run(&product, (leat_span){0, products->tiles(&product)}, b->product_scratch);
}

static void for_live_rows(const block *b, size_t step,
                          void (*visit)(const block *b, size_t row, const float *projected)) {
    const leat_network *net = b->net;
    for (size_t row = 0; row < b->count; row++) {
        size_t at = leat_network_row(net, b->first + row, time_of(b, row, step));
        if (step < length_of(b, row))
            visit(b, row, b->projections + at * net->width);
    }
}

static void take_step(const block *b, size_t step) {
    const leat_recurrent_params *params = b->net->params;
    multiply(b, LEAT_OF_STATE, b->hidden, b->gates);
    if (params->kind != LEAT_CELL_GRU) {
        for_live_rows(b, step, params->kind == LEAT_CELL_LSTM ? step_lstm : step_rnn);
        return;
    }

    for_live_rows(b, step, reset_gru);
    if (!params->resets_late)
        multiply(b, LEAT_OF_RESET_STATE, b->cell, b->reset_gates);
    for_live_rows(b, step, update_gru);
}

/* A row's offset in an array that has `steps` states for each record and direction. */
static size_t state_offset(const block *b, size_t row, size_t time, size_t steps) {
    const leat_network *net = b->net;
    size_t record = b->first + row;
    return net->hidden * (net->params->batch_first
                              ? (record * steps + time) * net->ways + b->way
                              : (time * net->ways + b->way) * net->batch + record);
}

static void copy_or_clear(float *to, const float *from, size_t count) {
    if (from)
        memcpy(to, from, count * sizeof *to);
    else
        memset(to, 0, count * sizeof *to);
}

static void load_states(const block *b, size_t input, float *states) {
    const float *given = leat_fused_input(b->net->call, input);
    for (size_t row = 0, size = b->net->hidden; row < b->count; row++)
        copy_or_clear(states + row * size, given ? given + state_offset(b, row, 0, 1) : NULL, size);
}

/* A record that has no such step gets zeros. */
static void store_states(const block *b, const float *states, size_t output, size_t step) {
    float *y = b->net->call->outputs[output]->data;
    for (size_t row = 0, size = b->net->hidden; row < b->count; row++) {
        size_t offset = output == 0 ? state_offset(b, row, time_of(b, row, step), b->net->steps)
                                    : state_offset(b, row, 0, 1);
        copy_or_clear(y + offset, step < length_of(b, row) ? states + row * size : NULL, size);
    }
}

static leat_status run_block(const block *b, const leat_work *work) {
    const leat_network *net = b->net;
    size_t longest = 0;
    for (size_t row = 0; row < b->count; row++) {
        if (length_of(b, row) > net->steps)
            return LEAT_REFUSE(work, "a sequence has length %" PRId64 "; expected 0 to %zu",
                               leat_stated_length(net, b->first + row), net->steps);
        longest = leat_max_size(longest, length_of(b, row));
    }

    load_states(b, LEAT_RECURRENT_HIDDEN, b->hidden);
    load_states(b, LEAT_RECURRENT_CELL, b->cell);
    for (size_t step = 0; step < net->steps; step++) {
        if (step < longest)
            take_step(b, step);
        store_states(b, b->hidden, 0, step);
    }
    for (size_t output = 1; output < net->call->output_count; output++)
        store_states(b, output == 1 ? b->hidden : b->cell, output, 0);
    return LEAT_OK;
}

/* ---- Tiles, which come direction by direction. One of steps is a register tile of records. ----
 */

static size_t step_tiles(const leat_network *net) {
    return leat_divide_up(net->batch, net->call->cpu->f32->tile_rows);
}

static size_t block_rows(const leat_network *net) {
    return leat_min_size(net->batch, leat_product_block_rows(net->call->cpu->f32));
}

/* The scratch has a block's arrays, and after them what its products need. */
static size_t block_bytes(const leat_network *net) {
    size_t floats = block_rows(net) * (3 * net->hidden + net->width);
    return leat_round_up(floats * sizeof(float), LEAT_CACHE_LINE);
}

static leat_status run_steps(const leat_network *net, size_t way, leat_span tiles,
                             const leat_work *work) {
    const leat_gate_function *functions = net->params->functions[way];
    block b = {net, net->call->cpu, way, .f = functions, .g = functions + 1, .h = functions + 2};
    size_t most = block_rows(net), end = tiles.end * net->batch / step_tiles(net);
    b.hidden = work->scratch;
    b.cell = b.hidden + most * net->hidden;
    b.reset_gates = b.cell + most * net->hidden;
    b.gates = b.reset_gates + most * net->hidden;
    b.projections = projections(net, way);
    b.product_scratch = (char *)work->scratch + block_bytes(net);

    for (b.first = tiles.begin * net->batch / step_tiles(net); b.first < end; b.first += most) {
        b.count = leat_min_size(most, end - b.first);
        LEAT_TRY(run_block(&b, work));
    }
    return LEAT_OK;
}

static size_t tiles_per_way(const leat_network *net, int phase) {
    return phase == LEAT_RECURRENT_PROJECT ? projection_tiles(net) : step_tiles(net);
}

void leat_recurrent_choose(const leat_call *call, leat_choice *choice) {
    leat_network net = running_network(call);
    size_t projected_bytes =
        leat_saturating_mul(leat_array_bytes(call->outputs[0]), net.params->kind);
    choice->workspace_bytes =
        leat_saturating_add(net.products->prepared_bytes(&net), projected_bytes);

    leat_stage_product input = projection_of(&net, 0);
    leat_stage_product state = {&net, .stage = LEAT_OF_STATE, .rows = block_rows(&net)};
    if (input.rows > 0)
        choice->scratch_bytes =
            leat_max_size(net.products->scratch_bytes(&input), net.products->scratch_bytes(&state));
    choice->scratch_bytes += block_bytes(&net);
}

size_t leat_recurrent_tiles(const leat_call *call, int phase) {
    leat_network net = running_network(call);
    return phase == LEAT_RECURRENT_PREPARE ? net.products->preparing_tiles(&net)
                                           : net.ways * tiles_per_way(&net, phase);
}

leat_status leat_recurrent_run(const leat_call *call, const leat_work *work) {
    leat_dtype dtype = call->inputs[LEAT_RECURRENT_X]->dtype;
    if (dtype != LEAT_FLOAT32) /* the passes widen any other that they can see */
        return LEAT_FAIL(
            work->error, LEAT_UNSUPPORTED,
            "input 0 turns out to be %s; expected float32 where its type is unknown at load",
            leat_dtype_name(dtype));

    leat_network net = running_network(call);
    if (work->phase == LEAT_RECURRENT_PREPARE) {
        net.products->prepare(&net, (leat_span){work->begin, work->end});
        return LEAT_OK;
    }

    size_t each = tiles_per_way(&net, work->phase);
    for (size_t way = 0, first = 0; first < work->end; way++, first += each) {
        leat_span tiles = {leat_max_size(work->begin, first) - first,
                           leat_min_size(work->end - first, each)};
        if (tiles.begin >= tiles.end)
            continue;
        if (work->phase == LEAT_RECURRENT_PROJECT)
            project(&net, way, tiles, work->scratch);
        else
            LEAT_TRY(run_steps(&net, way, tiles, work));
    }
    return LEAT_OK;
}
