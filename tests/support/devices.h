/* The accelerators that a test runs on. */
#ifndef LEAT_TESTS_SUPPORT_DEVICES_H
#define LEAT_TESTS_SUPPORT_DEVICES_H

#include <leat/device.h>

/* Those of every back end, and then NULL. With none, the test is skipped; in CI it fails. */
leat_device *test_device(size_t index);

#define FOR_EACH_DEVICE(device)                                                                    \
    for (size_t device_index = 0; ((device) = test_device(device_index)); device_index++)

size_t test_figure(leat_device *device, leat_device_figure figure);

/* Has call `index` of any device fail from now, and with `for_good` all after it; SIZE_MAX for
 * none. The second ends that, and gives the calls that were made. */
void devices_fail(size_t index, bool for_good);
size_t devices_stop(void);

#endif
