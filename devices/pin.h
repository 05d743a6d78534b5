/* What copies need to know of pins. */
#ifndef LEAT_DEVICES_PIN_H
#define LEAT_DEVICES_PIN_H

#include <stdbool.h>
#include <stddef.h>

typedef struct leat_stretch {
    size_t size_bytes;
    bool is_registered;
} leat_stretch;

/* Those of these bytes that come before an edge of a range that is registered with a driver, which
 * refuses a copy across one. It is empty only if they are. Any thread may call it. */
leat_stretch leat_pin_stretch(const void *start, size_t size_bytes);

#endif
