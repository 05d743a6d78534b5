#include "graph/plan/ties.h"

#include <stdlib.h>

static int compare_places(leat_input_axis a, leat_input_axis b) {
    if (a.input != b.input)
        return a.input < b.input ? -1 : 1;
    return a.axis - b.axis;
}

static int compare_ties(const void *left, const void *right) {
    const leat_tie *a = left, *b = right;
    int order = compare_places(a->first, b->first);
    return order ? order : compare_places(a->other, b->other);
}

/* `seen` maps each symbol to its first place, which lives in `region`. */
static bool note_size(leat_ties *ties, leat_table *seen, leat_region *region, const leat_dim *size,
                      leat_input_axis place) {
    if (!leat_dim_symbol_name(*size))
        return true;
    const leat_input_axis *first = leat_table_find(seen, size, sizeof *size);
    if (first)
        return LEAT_APPEND(ties->list, ((leat_tie){*first, .other = place}));

    leat_input_axis *kept = leat_region_copy(region, &place, 1, sizeof place);
    return kept && leat_table_put(seen, size, sizeof *size, kept);
}

static void number_names(leat_ties *ties) {
    leat_tie *items = ties->list.items;
    if (!items)
        return;

    qsort(items, ties->list.count, sizeof *items, compare_ties);
    for (size_t i = 0; i < ties->list.count; i++) {
        ties->name_count += i == 0 || compare_places(items[i].first, items[i - 1].first) != 0;
        items[i].name = ties->name_count - 1;
    }
}

leat_status leat_ties_init(leat_ties *ties, const leat_terminal *inputs, size_t input_count,
                           leat_error *error) {
    *ties = (leat_ties){0};
    leat_table seen = {0};
    leat_region region = {0};
    bool is_whole = true;
    for (size_t i = 0; i < input_count; i++) {
        const leat_type *type = &inputs[i].value->type;
        for (int axis = 0; is_whole && axis < type->rank; axis++)
            is_whole =
                note_size(ties, &seen, &region, &type->dims[axis], (leat_input_axis){i, axis});
    }
    leat_table_deinit(&seen);
    leat_region_deinit(&region);

    number_names(ties);
    return is_whole ? LEAT_OK : leat_out_of_memory(error);
}

void leat_ties_deinit(leat_ties *ties) {
    leat_free(ties->list.items);
}

static bool holds(const leat_tie *tie, const leat_array *arrays) {
    return arrays[tie->first.input].dims[tie->first.axis] ==
           arrays[tie->other.input].dims[tie->other.axis];
}

const leat_tie *leat_ties_find_broken(const leat_ties *ties, const leat_array *arrays) {
    for (size_t i = 0; i < ties->list.count; i++)
        if (!holds(&ties->list.items[i], arrays))
            return &ties->list.items[i];
    return NULL;
}

void leat_ties_mark(const leat_ties *ties, const leat_array *arrays, bool *is_broken) {
    for (size_t i = 0; i < ties->list.count; i++)
        is_broken[ties->list.items[i].name] |= !holds(&ties->list.items[i], arrays);
}

bool leat_ties_match(const leat_ties *ties, const leat_array *arrays, const bool *is_broken) {
    for (size_t name = 0, i = 0; name < ties->name_count; name++) {
        bool all_hold = true;
        for (; i < ties->list.count && ties->list.items[i].name == name; i++)
            all_hold &= holds(&ties->list.items[i], arrays);
        if (all_hold == (is_broken && is_broken[name]))
            return false;
    }
    return true;
}

void leat_ties_cut(const leat_ties *ties, const bool *is_broken, leat_graph *graph) {
    for (size_t i = 0; i < ties->list.count; i++) {
        const leat_tie *tie = &ties->list.items[i];
        if (!is_broken[tie->name])
            continue;
        leat_value *input = graph->inputs.items[tie->other.input].value;
        input->type.dims[tie->other.axis] = leat_unnamed_dim(graph, input->name, tie->other.axis);
        input->revision = ++graph->clock;
    }
}
