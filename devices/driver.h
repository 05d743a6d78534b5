/* Loading a driver at run time, so that Leat starts without it. */
#ifndef LEAT_DEVICES_DRIVER_H
#define LEAT_DEVICES_DRIVER_H

#include <leat/status.h>

#include <stddef.h>

/* A driver's interface is one list of X(result, name, parameters). These make, of each entry, a
 * member for the function's address, and its name; so the two have one order. */
#define LEAT_DRIVER_MEMBER(result, name, parameters)                                               \
    result(*name) parameters; /* NOLINT(bugprone-macro-parentheses): it is a declarator */
#define LEAT_DRIVER_NAME(result, name, parameters) #name,

/* Likewise for its X(name, number). */
#define LEAT_DRIVER_CONSTANT(name, number) name = (number),

/* Loads the first of `files` that there is, for good, and fills the struct at `functions` with the
 * address of each of `names`. Both lists end with NULL. */
leat_status leat_driver_load(const char *const *files, const char *const *names, void *functions,
                             leat_error *error);

#endif
