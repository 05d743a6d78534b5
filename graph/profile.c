#include "base/clock.h"
#include "graph/model.h"

leat_status leat_profile_create(const leat_model *model, leat_profile **profile,
                                leat_error *error) {
    *profile =
        leat_alloc(1, sizeof **profile + model->program->step_count * sizeof(leat_step_time));
    if (!*profile)
        return leat_out_of_memory(error);
    (*profile)->model = model;
    return LEAT_OK;
}

void leat_profile_destroy(leat_profile *profile) {
    leat_free(profile);
}

size_t leat_profile_node_count(const leat_profile *profile) {
    return profile->model->program->step_count;
}

const char *leat_profile_node_name(const leat_profile *profile, size_t index) {
    return profile->model->program->steps[index].node->name;
}

const char *leat_profile_operator_name(const leat_profile *profile, size_t index) {
    return profile->model->program->steps[index].node->op->name;
}

double leat_profile_seconds(const leat_profile *profile, size_t index) {
    uint64_t time_ns = atomic_load_explicit(&profile->times[index], memory_order_relaxed);
    return (double)time_ns / LEAT_NS_PER_SECOND;
}
