#include "graph/model/profile.h"

#include "base/clock.h"

typedef struct sheet {
    leat_runner *runner; /* its own reference */
    leat_step_time times[];
} sheet;

struct leat_profile {
    const leat_model *model;
    _Atomic(sheet *) sheet; /* set once */
};

leat_status leat_profile_create(const leat_model *model, leat_profile **profile,
                                leat_error *error) {
    *profile = leat_alloc(1, sizeof **profile);
    if (!*profile)
        return leat_out_of_memory(error);
    (*profile)->model = model;
    return LEAT_OK;
}

static void destroy_sheet(sheet *own) {
    if (own)
        leat_shared_release(own->runner);
    leat_free(own);
}

void leat_profile_destroy(leat_profile *profile) {
    if (profile)
        destroy_sheet(atomic_load(&profile->sheet));
    leat_free(profile);
}

leat_status leat_profile_times(leat_profile *profile, const leat_model *model, leat_runner *runner,
                               leat_step_time **times, leat_error *error) {
    if (profile->model != model)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the profile is of another model");

    sheet *own = atomic_load(&profile->sheet);
    if (!own) {
        sheet *made =
            leat_alloc(1, sizeof *made + runner->program->step_count * sizeof *made->times);
        if (!made)
            return leat_out_of_memory(error);
        made->runner = leat_shared_retain(runner);
        if (atomic_compare_exchange_strong(&profile->sheet, &own, made))
            own = made;
        else
            destroy_sheet(made);
    }

    if (own->runner != runner)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the profile is of other weights or input types; expected a new one");
    *times = own->times;
    return LEAT_OK;
}

size_t leat_profile_node_count(const leat_profile *profile) {
    const sheet *own = atomic_load(&profile->sheet);
    return own ? own->runner->program->step_count : 0;
}

static const leat_node *node_at(const leat_profile *profile, size_t index) {
    const sheet *own = atomic_load(&profile->sheet);
    return own->runner->program->steps[index].node;
}

const char *leat_profile_node_name(const leat_profile *profile, size_t index) {
    return node_at(profile, index)->name;
}

const char *leat_profile_operator_name(const leat_profile *profile, size_t index) {
    return node_at(profile, index)->op->name;
}

double leat_profile_seconds(const leat_profile *profile, size_t index) {
    const sheet *own = atomic_load(&profile->sheet);
    return (double)atomic_load_explicit(&own->times[index], memory_order_relaxed) /
           LEAT_NS_PER_SECOND;
}
