/* The calling thread's stack. */
#ifndef LEAT_BASE_STACK_H
#define LEAT_BASE_STACK_H

#include <stdbool.h>

/* False where that cannot be told, as on a coroutine's stack. A thread's first call is slow. */
bool leat_stack_is_half_used(void);

#endif
