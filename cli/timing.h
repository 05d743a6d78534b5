/* Timing a model on inputs that are in memory. */
#ifndef LEAT_CLI_TIMING_H
#define LEAT_CLI_TIMING_H

#include <leat/leat.h>

/* It borrows all that it points to. */
typedef struct benchmark {
    leat_model *model;
    const leat_bundle *inputs;
    leat_tensor **outputs; /* room for those of a run */
    const char *mask;
    bool is_made_up;
    const char *instruction_set;

    /* If it is not 0, the inputs are one record, and a run maps that many copies of it. */
    size_t copy_count;
} benchmark;

typedef struct timing {
    size_t run_count;
    double seconds;
    double best_seconds; /* of one run */
} timing;

/* Runs once, and first fills inputs that are made up. */
leat_status warm_up(const benchmark *bench, leat_error *error);

/* Runs at least once. `profile` may be NULL. */
leat_status run_for(const benchmark *bench, double seconds, leat_profile *profile, timing *result,
                    leat_error *error);

/* One run on the inputs as they are, whose outputs stay until they are released. */
leat_status run_and_keep(const benchmark *bench, leat_profile *profile, leat_error *error);
void release_outputs(const benchmark *bench);

/* In one run. */
size_t count_records(const benchmark *bench);

/* A line for the CPU, and one for the inputs. */
void print_setting(const benchmark *bench);

#endif
