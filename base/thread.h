/* Starting the library's own threads, and asking where one runs. */
#ifndef LEAT_BASE_THREAD_H
#define LEAT_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* The thread takes no signal but those of its own faults, so the application's go to threads that
 * expect them. A `stack_bytes` of 0 is the system's default. False if it will not start one. */
bool leat_thread_try_start(pthread_t *handle, size_t stack_bytes, void *(*function)(void *),
                           void *context);

/* Where the calling thread runs now, and so where the pages that it first touches will lie. */
size_t leat_current_numa_node(void);

#endif
