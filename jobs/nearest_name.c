#include "base/spelling.h"

#include <leat/job.h>

const char *leat_job_nearest_name(const char *given, const char *const *names, size_t name_count) {
    leat_choices choices = {.given = given};
    for (size_t i = 0; i < name_count; i++)
        leat_choices_add(&choices, names[i]);
    return choices.nearest;
}
