/* Bounce buffers: pinned memory through which copies pass, for a driver that would otherwise hold
 * its caller until the queue had reached them. */
#ifndef LEAT_DEVICES_BOUNCE_H
#define LEAT_DEVICES_BOUNCE_H

#include "devices/device.h"

typedef struct leat_bounce leat_bounce;

/* NULL if memory runs out. It pins nothing until it is asked. */
leat_bounce *leat_bounce_create(leat_device *device);

/* Accepts NULL. */
void leat_bounce_destroy(leat_bounce *bounce);

/* Room that lasts until the next rewind, aligned to a cache line. Any thread may call it. */
leat_status leat_bounce_take(leat_bounce *bounce, size_t size_bytes, void **room,
                             leat_error *error);

/* Counts a callback that is to use some room, until the second call. Any thread may call these. */
void leat_bounce_hold(leat_bounce *bounce);
void leat_bounce_let_go(leat_bounce *bounce);

/* Waits until none is counted. It polls, so it is for a driver that has failed. */
void leat_bounce_await(leat_bounce *bounce);

/* Takes back all the room. No other thread, and no work of the device's, may be using any. */
void leat_bounce_rewind(leat_bounce *bounce);

#endif
