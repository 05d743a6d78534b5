/* Devices: the CPU, and the accelerators that OpenCL and CUDA offer; their memory; and pinning.
 * Any thread may call these. An accelerator that was found before a fork is unusable in the child.
 */
#ifndef LEAT_DEVICE_H
#define LEAT_DEVICE_H

#include <leat/status.h>
#include <leat/tensor.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It lasts as long as the process, and so do its strings. */
typedef struct leat_device leat_device;
typedef struct leat_pin leat_pin;

/* ---- Finding devices. A driver is loaded when its back end is first asked for. ---- */

/* The accelerators' back ends, "cuda" and "opencl"; NULL for an index past them. */
LEAT_API const char *leat_backend_name(size_t index);

/* Of that back end, or with NULL of the current device's; 0 if it is absent. */
LEAT_API size_t leat_device_count(const char *backend);

/* `name` is "cpu", or a back end and an index such as "opencl:0". A back end alone means the
 * current device if that is one of its own, and otherwise its first. NULL means the current device,
 * which starts as the first accelerator. */
LEAT_API leat_status leat_device_find(const char *name, leat_device **device, leat_error *error);

/* By its index in the current device's back end. */
LEAT_API leat_status leat_device_at(int64_t index, leat_device **device, leat_error *error);

/* For the whole process. It must be an accelerator. */
LEAT_API leat_status leat_device_set_current(leat_device *device, leat_error *error);

/* Such as "opencl:0"; and what its driver calls it. */
LEAT_API const char *leat_device_name(const leat_device *device);
LEAT_API const char *leat_device_description(const leat_device *device);

/* ---- An accelerator's memory. Freed blocks are cached. These refuse the CPU. ---- */

typedef enum leat_device_figure {
    LEAT_DEVICE_ALLOCATED_BYTES = 0, /* of tensors, weights and arenas, each rounded up to 256 */
    LEAT_DEVICE_RESERVED_BYTES = 1,  /* taken from the driver: those, and the cache */
    LEAT_DEVICE_PEAK_ALLOCATED_BYTES = 2,
    LEAT_DEVICE_PEAK_RESERVED_BYTES = 3,
    LEAT_DEVICE_TOTAL_BYTES = 4, /* that the device has */
} leat_device_figure;

LEAT_API leat_status leat_device_memory(leat_device *device, leat_device_figure figure,
                                        size_t *bytes, leat_error *error);

/* Sets both peaks to the present figures. */
LEAT_API leat_status leat_device_reset_peaks(leat_device *device, leat_error *error);

/* Gives the cached blocks back to the driver. */
LEAT_API leat_status leat_device_empty_cache(leat_device *device, leat_error *error);

/* ---- Tensors on devices. Models take and give host tensors, and refuse others. ---- */

/* As leat_tensor_create. On an accelerator, leat_tensor_data is NULL. */
LEAT_API leat_status leat_tensor_create_on(leat_device *device, leat_dtype dtype, int rank,
                                           const int64_t *dims, leat_tensor **tensor,
                                           leat_error *error);

LEAT_API leat_device *leat_tensor_device(const leat_tensor *tensor);

/* Between tensors of one type and shape, wherever they are. It returns when the copy is done. */
LEAT_API leat_status leat_tensor_copy(leat_tensor *to, const leat_tensor *from, leat_error *error);

/* ---- Pinning ---- */

/* Pins a host tensor where it lies: with CUDA if that is present, and otherwise by locking it in
 * RAM. The pin holds a reference to the tensor. Pins are counted, so they may overlap or share a
 * page. An empty tensor succeeds and pins nothing; a view that starts inside its storage is
 * refused.
 */
LEAT_API leat_status leat_pin_create(leat_tensor *tensor, leat_pin **pin, leat_error *error);

/* Unpins whatever no other pin needs. Accepts NULL. */
LEAT_API void leat_pin_destroy(leat_pin *pin);

/* Whether it has elements, and pins cover them all. */
LEAT_API bool leat_tensor_is_pinned(const leat_tensor *tensor);

#ifdef __cplusplus
}
#endif

#endif
