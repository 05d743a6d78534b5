/* Waiting for started runs: what the layers above need, beyond the public functions. */
#ifndef LEAT_SCHED_RUN_WAIT_H
#define LEAT_SCHED_RUN_WAIT_H

#include <leat/sched.h>

/* leat_run_wait for a caller that cannot go on until the run has ended. Where that would give up,
 * this halts what it waits for, if that helps, and waits on. */
void leat_run_wait_to_end(leat_run *run);

#endif
