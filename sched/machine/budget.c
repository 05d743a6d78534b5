#include "sched/machine/budget.h"

#include "base/error.h"
#include "sched/machine/cgroup.h"

#include <leat/sched.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The number that `text` starts with, if the end or one of `stops` follows it; blanks aside. */
static bool parse_count(const char *text, const char *stops, size_t *count) {
    static const char blanks[] = " \t";
    text += strspn(text, blanks);
    if (!isdigit((unsigned char)*text))
        return false;

    char *end;
    *count = strtoul(text, &end, 10);
    return strchr(stops, end[strspn(end, blanks)]) != NULL;
}

/* Gives 0 if it is unset or empty. */
static leat_status read_leat_threads(size_t *count, leat_error *error) {
    const char *text = getenv("LEAT_THREADS");
    *count = 0;
    if (!text || !*text || (parse_count(text, "", count) && *count <= LEAT_MAX_THREADS))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "LEAT_THREADS is \"%s\"; expected a number from 1 to %d", text,
                     LEAT_MAX_THREADS);
}

/* A list gives counts for nested teams, outermost first. The variable is not Leat's, so what makes
 * no sense is ignored. */
static size_t omp_num_threads(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    size_t count;
    return text && parse_count(text, ",", &count) && count > 0 ? count : SIZE_MAX;
}

static void lower(leat_budget *budget, size_t worker_count, const char *reason) {
    if (worker_count < budget->worker_count)
        *budget = (leat_budget){worker_count, reason};
}

leat_status leat_budget_decide(size_t threads, size_t cpu_count, const char *cgroup_root,
                               leat_budget *budget, leat_error *error) {
    if (threads > LEAT_MAX_THREADS)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "%zu threads were asked for; expected 1 to %d", threads, LEAT_MAX_THREADS);
    *budget = (leat_budget){threads, "the threads option"};
    if (budget->worker_count > 0)
        return LEAT_OK;

    budget->reason = "LEAT_THREADS";
    LEAT_TRY(read_leat_threads(&budget->worker_count, error));
    if (budget->worker_count > 0)
        return LEAT_OK;

    *budget = (leat_budget){cpu_count, cgroup_root ? "the affinity mask" : "the topology"};
    lower(budget, LEAT_MAX_THREADS, "the limit on threads");
    if (cgroup_root) {
        lower(budget, leat_cgroup_cpu_quota(cgroup_root), "the cgroup's CPU quota");
        lower(budget, omp_num_threads(), "OMP_NUM_THREADS");
    }
    return LEAT_OK;
}
