#include "devices/nvrtc.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/text.h"
#include "devices/cuda_api.h"
#include "devices/driver.h"

#include <pthread.h>

enum {
    LEAT_CUDA_CONSTANTS(LEAT_DRIVER_CONSTANT)
};

/* Written once, by `load`. */
static struct { LEAT_NVRTC_FUNCTIONS(LEAT_DRIVER_MEMBER) } nvrtc;

static leat_status load_status;
static leat_error absence;

static void load(void) {
    static const char *const files[] = {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12",
                                        "libnvrtc.so.11.2", NULL};
    static const char *const names[] = {LEAT_NVRTC_FUNCTIONS(LEAT_DRIVER_NAME) NULL};
    load_status = leat_driver_load(files, names, &nvrtc, &absence);
}

static leat_status check(unsigned code, const char *call, leat_error *error) {
    return code == NVRTC_SUCCESS ? LEAT_OK
                                 : LEAT_FAIL(error, LEAT_FAILED, "%s failed (%s)", call,
                                             nvrtc.nvrtcGetErrorString(code));
}

#define CALL(error, function, ...) check(nvrtc.function(__VA_ARGS__), #function, error)

static leat_status refuse_source(nvrtcProgram program, leat_error *error) {
    size_t size_bytes;
    LEAT_TRY(CALL(error, nvrtcGetProgramLogSize, program, &size_bytes));
    char *log = leat_alloc(size_bytes + 1, 1);
    if (!log)
        return leat_out_of_memory(error);

    nvrtc.nvrtcGetProgramLog(program, log);
    leat_error_set(error, LEAT_MALFORMED, "the kernel does not compile: %s", log);
    leat_free(log);
    return LEAT_MALFORMED;
}

static leat_status build(nvrtcProgram program, int capability, char **image, leat_error *error) {
    leat_phrase architecture = {0};
    leat_phrase_append(&architecture, "--gpu-architecture=sm_%d", capability);
    unsigned code = nvrtc.nvrtcCompileProgram(program, 1, (const char *[]){architecture.chars});
    if (code == NVRTC_ERROR_COMPILATION)
        return refuse_source(program, error);
    LEAT_TRY(check(code, "nvrtcCompileProgram", error));

    size_t size_bytes;
    LEAT_TRY(CALL(error, nvrtcGetCUBINSize, program, &size_bytes));
    *image = leat_alloc(size_bytes, 1);
    return *image ? CALL(error, nvrtcGetCUBIN, program, *image) : leat_out_of_memory(error);
}

leat_status leat_nvrtc_compile(const char *source, int capability, char **image,
                               leat_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *image = NULL;
    pthread_once(&once, load);
    if (load_status != LEAT_OK)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "kernels need NVRTC, of the CUDA toolkit: %s",
                         absence.message);

    nvrtcProgram program;
    LEAT_TRY(CALL(error, nvrtcCreateProgram, &program, source, "kernel.cu", 0, NULL, NULL));
    leat_status status = build(program, capability, image, error);
    nvrtc.nvrtcDestroyProgram(&program);
    if (status != LEAT_OK) {
        leat_free(*image);
        *image = NULL;
    }
    return status;
}
