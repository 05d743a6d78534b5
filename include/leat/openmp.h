/* A pool whose workers are the application's OpenMP team, so that the two never fight for cores.
 *
 * All of it is in this header, and is compiled with the application's own OpenMP: the libraries
 * link none. Leat's threads and OpenMP's are then the same, bound as OpenMP binds them. */
#ifndef LEAT_OPENMP_H
#define LEAT_OPENMP_H

#ifndef _OPENMP
#error "leat/openmp.h needs OpenMP; compile with -fopenmp"
#endif

#include <leat/sched.h>

#include <omp.h>
#include <string.h>

/* A hosted pool with a worker for each thread of the next parallel region. */
static inline leat_status leat_openmp_pool_create(leat_pool **pool, leat_error *error) {
    leat_pool_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.threads = (size_t)omp_get_max_threads();
    options.hosted = true;
    return leat_pool_create(&options, pool, error);
}

typedef leat_status leat_host_fn(leat_pool *pool, void *context, leat_error *error);

/* Every thread of a team calls this, as it would meet a barrier. The first calls `function`, which
 * runs graphs or models on the pool, while the others are its workers. All get its result, and only
 * the first writes to `error`. */
static inline leat_status leat_openmp_host(leat_pool *pool, leat_host_fn *function, void *context,
                                           leat_error *error) {
    leat_status own_status = LEAT_OK;
    leat_status *status = NULL; /* one thread's, for all */
    uint64_t shift = 0;
#pragma omp single copyprivate(status, shift)
    {
        status = &own_status;
        shift = leat_pool_current_shift(pool);
    }

    if (omp_get_thread_num() == 0) {
        *status = function(pool, context, error);
        leat_pool_end_shift(pool);
    } else {
        leat_pool_join_shift(pool, shift,
                             NULL); /* a pool that is not hosted has threads of its own */
    }

#pragma omp barrier
    leat_status result = *status;
#pragma omp barrier
    return result;
}

/* Opens a parallel region, and runs the graph in it. Inside a region it only runs the graph, with
 * whichever threads have joined the pool. */
static inline leat_status leat_openmp_run(const leat_taskgraph *graph, leat_pool *pool,
                                          const leat_run_options *options, leat_error *error) {
    if (omp_in_parallel())
        return leat_taskgraph_run(graph, pool, options, error);

    uint64_t shift = leat_pool_current_shift(pool);
    leat_status status = LEAT_OK;
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        status = leat_taskgraph_run(graph, pool, options, error);
        leat_pool_end_shift(pool);
    } else {
        leat_pool_join_shift(pool, shift, NULL);
    }
    return status;
}

#endif
