/* What can be made to fail. What the library has no hook for is caught by the linker's --wrap. */
#ifndef LEAT_TESTS_RELIABILITY_FAULT_KINDS_H
#define LEAT_TESTS_RELIABILITY_FAULT_KINDS_H

#include <leat/status.h>

#include <stdbool.h>
#include <stddef.h>

typedef struct fault_kind {
    const char *name;
    void (*start)(size_t index, bool for_good); /* as faults_fail */
    size_t (*stop)(void);                       /* as faults_stop */

    leat_status status; /* of a call that this stops */
    const char *words;  /* in its message */
} fault_kind;

extern const fault_kind allocation_faults; /* from the heap or a region, cJSON's, and mappings */
extern const fault_kind thread_faults;
extern const fault_kind device_faults;
extern const fault_kind write_faults; /* making, writing, cutting, flushing or renaming a file */

#endif
