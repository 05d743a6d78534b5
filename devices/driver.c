#include "devices/driver.h"

#include "base/error.h"

#include <dlfcn.h>
#include <string.h>

leat_status leat_driver_load(const char *const *files, const char *const *names, void *functions,
                             leat_error *error) {
    void *library = NULL;
    for (size_t i = 0; !library && files[i]; i++) {
        library = dlopen(files[i], RTLD_NOW | RTLD_LOCAL);
        if (!library && i == 0)
            leat_error_set(error, LEAT_UNSUPPORTED, "%s", dlerror());
    }
    if (!library)
        return LEAT_UNSUPPORTED;

    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function)
            return LEAT_FAIL(error, LEAT_UNSUPPORTED, "the driver is too old to have %s", names[i]);
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
    }
    return LEAT_OK;
}
