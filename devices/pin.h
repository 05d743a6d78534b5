/* What copies need to know of pins. */
#ifndef LEAT_DEVICES_PIN_H
#define LEAT_DEVICES_PIN_H

#include <stddef.h>

/* How many of these bytes come before an edge of a range that is registered with a driver, which
 * refuses a copy across one. It is 0 only if `size_bytes` is. Any thread may call it. */
size_t leat_pin_stretch(const void *start, size_t size_bytes);

#endif
