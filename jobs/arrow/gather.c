/* From a table's columns to records. It goes in runs: neighbouring rows of equal shapes, which are
 * converted a column at a time. A row that is bad in any column ends the run before it, and fails
 * once it is the first of a run. */
#include "jobs/arrow/batch.h"
#include "jobs/arrow/convert.h"
#include "jobs/rows/encode.h"
#include "jobs/tuning.h"

/* A column that feeds an input. */
typedef struct part {
    const leat_field *field;
    leat_arrow_column column;
} part;

typedef struct gatherer {
    const leat_feed *feed;
    leat_chunk *chunk;
    leat_record_batch *batch;
    LEAT_LIST_OF(part) parts;

    /* Of the run. */
    leat_arrow_range rows;
    leat_array *shapes; /* by input */
    leat_error fault;   /* of the row that ended it */
    uint8_t gap_counts[LEAT_GATHERED_ROWS];
    const char *gaps[LEAT_GATHERED_ROWS][LEAT_MOST_GAPS];

    /* Of the part that is being converted. */
    const char *name;
    size_t elements_per_row;
} gatherer;

static size_t run_length(const gatherer *state) {
    return state->rows.end - state->rows.begin;
}

/* Where the model declares no type, a column that holds all of an input gives it its own. */
static leat_dtype dtype_of(const gatherer *state, const part *own) {
    const leat_arrow_type *leaf = leat_arrow_leaf(own->column.type, &(int){0});
    leat_dtype dtype = leaf->kind == LEAT_ARROW_STRING ? LEAT_STRING : leaf->dtype;
    bool is_free = state->feed->ports[own->field->input].dtype == LEAT_DTYPE_UNKNOWN;
    return is_free && dtype != LEAT_DTYPE_UNKNOWN
               ? dtype
               : leat_record_dtype(state->feed, own->field->input);
}

/* ---- Shapes ---- */

/* A size is -1 until a list at that depth has been met. */
static leat_status measure_lists(leat_arrow_column column, size_t index, int64_t *dims,
                                 const char *name, leat_error *error) {
    if (!leat_arrow_find(&column, &index))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "column \"%s\" has a null; expected a list",
                         name);

    leat_arrow_range items = leat_arrow_items(column, index);
    if (*dims >= 0 && (size_t)*dims != items.end - items.begin)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "column \"%s\" has lists of different lengths; expected a regular array",
                         name);
    *dims = (int64_t)(items.end - items.begin);

    leat_arrow_column inner = leat_arrow_child(column, 0);
    for (size_t i = items.begin;
         leat_arrow_is_list(leat_arrow_decoded(inner.type)) && i < items.end; i++)
        LEAT_TRY(measure_lists(inner, i, dims + 1, name, error));
    return LEAT_OK;
}

/* The run's first row gives the shape, and the run ends before a row that has another. */
static void measure(gatherer *state, const part *own) {
    const leat_arrow_type *type = own->column.type;
    leat_array *shape = &state->shapes[own->field->input];
    int64_t dims[LEAT_MAX_RANK];
    int rank;
    leat_arrow_leaf(type, &rank);
    memset(dims, -1, sizeof dims);

    for (size_t row = state->rows.begin; rank > 0 && row < state->rows.end; row++)
        if (measure_lists(own->column, row, dims, type->name,
                          row == state->rows.begin ? &state->fault : NULL) != LEAT_OK)
            state->rows.end = row;

    for (int axis = 0; axis < rank; axis++) { /* within an empty list only the type has sizes */
        type = leat_arrow_decoded(type);
        if (dims[axis] < 0 || (axis > 0 && dims[axis - 1] == 0))
            dims[axis] = type->kind == LEAT_ARROW_FIXED_LIST ? (int64_t)type->width : 0;
        type = type->children;
    }

    const leat_array *tensor = own->column.type->tensor;
    leat_dtype dtype = dtype_of(state, own);
    if (run_length(state) > 0 &&
        leat_array_init(shape, dtype, tensor ? tensor->rank : rank, tensor ? tensor->dims : dims,
                        &state->fault) != LEAT_OK)
        state->rows.end = state->rows.begin;
}

static void find_shapes(gatherer *state) {
    const leat_layout *layout = state->chunk->layout;
    for (size_t i = 0; i < state->batch->port_count; i++) {
        size_t width = layout->widths[i];
        if (width > 0)
            state->shapes[i] =
                (leat_array){NULL, width, leat_record_dtype(state->feed, i), 1, {(int64_t)width}};
    }
    for (size_t i = 0; i < state->parts.count; i++)
        if (state->parts.items[i].field->position == LEAT_NONE)
            measure(state, &state->parts.items[i]);
}

/* ---- Elements ---- */

/* Among all those of the column, in which no list is a view. */
static size_t first_element(leat_arrow_column column, size_t row) {
    leat_arrow_range range = {row, row + 1};
    for (; leat_arrow_is_list(column.type); column = leat_arrow_child(column, 0))
        range = leat_arrow_all_items(column, range);
    return range.begin;
}

/* Where a column has the input's elements as they are, end to end; else NULL. */
static const char *find_lendable(leat_arrow_column column, leat_dtype dtype) {
    while (leat_arrow_is_list(column.type) && !column.type->is_view)
        column = leat_arrow_child(column, 0);
    if (column.type->kind != LEAT_ARROW_NUMBER || column.type->dtype != dtype ||
        column.array->length == 0 || leat_arrow_may_have_nulls(column))
        return NULL;
    const char *elements = leat_arrow_slot(column, LEAT_ARROW_VALUES, 0);
    return (uintptr_t)elements % column.type->width == 0 ? elements : NULL;
}

static void note_gap(void *context, size_t element) {
    gatherer *state = context;
    size_t row = element / state->elements_per_row, count = state->gap_counts[row];
    if (count < LEAT_MOST_GAPS && (count == 0 || state->gaps[row][count - 1] != state->name))
        state->gaps[row][state->gap_counts[row]++] = state->name;
}

static void convert(gatherer *state, const part *own) {
    const leat_array *shape = &state->shapes[own->field->input];
    leat_column *column = &state->batch->columns[own->field->input];
    size_t item_bytes = leat_dtype_size(shape->dtype), position = own->field->position;
    if (column->lent) {
        column->claimed_bytes = first_element(own->column, state->rows.begin) * item_bytes;
        return;
    }

    bool is_whole = position == LEAT_NONE;
    state->name = own->field->name;
    state->elements_per_row = is_whole ? shape->count : 1;
    leat_conversion conversion = {
        state->name,
        shape->dtype,
        column->bytes.chars + column->claimed_bytes + (is_whole ? 0 : position * item_bytes),
        .stride_bytes = is_whole ? item_bytes : leat_array_bytes(shape),
        .store = &state->batch->store,
        .on_gap = note_gap,
        .context = state,
    };
    if (leat_arrow_convert(&conversion, own->column, state->rows, &state->fault) != LEAT_OK)
        state->rows.end = state->rows.begin + conversion.count / state->elements_per_row;
}

/* ---- Runs ---- */

static bool has_blank(const gatherer *state, size_t row) {
    for (size_t i = 0; state->feed->options->encoder && i < state->batch->port_count; i++) {
        const leat_column *column = &state->batch->columns[i];
        if (leat_is_blank(
                ((const char *const *)(column->bytes.chars + column->claimed_bytes))[row]))
            return true;
    }
    return false;
}

static leat_status claim_run(gatherer *state, leat_error *error) {
    leat_chunk *chunk = state->chunk;
    for (size_t row = 0; row < run_length(state); row++) {
        chunk->incomplete_count += state->gap_counts[row] > 0 || has_blank(state, row);
        for (size_t i = 0; i < state->gap_counts[row]; i++)
            if (!LEAT_APPEND(chunk->gaps, ((leat_gap){state->batch->record_count + row,
                                                      .name = state->gaps[row][i]})))
                return leat_out_of_memory(error);
    }

    bool is_bare = false;
    for (size_t i = 0; i < state->batch->port_count; i++)
        if (state->shapes[i].dtype != LEAT_DTYPE_UNKNOWN)
            is_bare |= leat_record_fit(state->feed, i, leat_record_width(state->feed, i),
                                       &state->shapes[i]);
    return leat_record_batch_claim(state->batch, state->shapes, run_length(state), is_bare, error);
}

/* It takes one row at least, and leaves `rows` as those that it took. */
static leat_status take_run(gatherer *state, leat_error *error) {
    memset(state->gap_counts, 0, run_length(state));
    find_shapes(state);
    for (size_t i = 0; run_length(state) > 0 && i < state->batch->port_count; i++) {
        leat_column *column = &state->batch->columns[i];
        size_t size_bytes =
            leat_saturating_mul(run_length(state), leat_array_bytes(&state->shapes[i]));
        if (!column->lent && !leat_text_extend(&column->bytes, size_bytes))
            return leat_out_of_memory(error);
    }

    for (size_t i = 0; run_length(state) > 0 && i < state->parts.count; i++) {
        convert(state, &state->parts.items[i]);
        if (state->fault.status == LEAT_OUT_OF_MEMORY)
            return leat_out_of_memory(error);
    }

    if (run_length(state) > 0)
        return claim_run(state, error);
    state->rows.end++;
    return leat_record_batch_fail(state->batch, 1, &state->fault, error);
}

static leat_status gather(gatherer *state, leat_error *error) {
    const leat_chunk *chunk = state->chunk;
    const leat_layout *layout = chunk->layout;
    for (size_t i = 0; i < layout->fields.count; i++) {
        part own = {&layout->fields.items[i], chunk->table->columns[i]};
        size_t input = own.field->input;
        if (input != LEAT_NONE && !LEAT_APPEND(state->parts, own))
            return leat_out_of_memory(error);
        if (input != LEAT_NONE && own.field->position == LEAT_NONE)
            state->batch->columns[input].lent = find_lendable(own.column, dtype_of(state, &own));
    }

    /* What lies past a run's end has been converted in vain, so runs grow from the last one's
     * length. */
    size_t end = chunk->table_index + chunk->count, most_count = LEAT_GATHERED_ROWS;
    for (size_t row = chunk->table_index; row < end; row = state->rows.end) {
        state->rows = (leat_arrow_range){row, leat_min_size(row + most_count, end)};
        LEAT_TRY(take_run(state, error));
        leat_record_batch_rewind(state->batch);
        most_count = leat_min_size(2 * run_length(state), LEAT_GATHERED_ROWS);
    }
    return LEAT_OK;
}

leat_status leat_arrow_gather(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    gatherer state = {feed, chunk, leat_row_batch(feed, chunk),
                      .shapes = leat_alloc(feed->port_count, sizeof(leat_array))};
    leat_status status = state.shapes ? gather(&state, error) : leat_out_of_memory(error);
    leat_free(state.parts.items);
    leat_free(state.shapes);
    return status;
}
