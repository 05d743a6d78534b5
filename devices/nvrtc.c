#include "devices/nvrtc.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "devices/cuda_api.h"
#include "devices/driver.h"

#include <pthread.h>

enum {
    LEAT_CUDA_CONSTANTS(LEAT_DRIVER_CONSTANT)
};

enum {
    MOST_ARCHITECTURES = 256
};

/* Written once, by `load`. */
static struct { LEAT_NVRTC_FUNCTIONS(LEAT_DRIVER_MEMBER) } nvrtc;

static int release;
static int architectures[MOST_ARCHITECTURES], architecture_count; /* oldest first */
static leat_status load_status;
static leat_error absence;

static atomic_int driver_release; /* the argument of `load`, which each caller sets */

static leat_status check(unsigned code, const char *call, leat_error *error) {
    if (code == NVRTC_SUCCESS)
        return LEAT_OK;
    return LEAT_FAIL(error, code == NVRTC_ERROR_OUT_OF_MEMORY ? LEAT_OUT_OF_MEMORY : LEAT_FAILED,
                     "%s failed (%s)", call, nvrtc.nvrtcGetErrorString(code));
}

#define CALL(error, function, ...) check(nvrtc.function(__VA_ARGS__), #function, error)

/* ---- The compiler ---- */

/* The newest whose code the driver loads; failing those, whichever the toolkit's link names. */
static leat_status open_compiler(leat_error *error) {
    static const int releases[] = {13, 12, 11};
    static const char *const files[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2",
                                        "libnvrtc.so", NULL};
    static const char *const names[] = {LEAT_NVRTC_FUNCTIONS(LEAT_DRIVER_NAME) NULL};
    size_t first = 0;
    while (first < LEAT_COUNT_OF(releases) && releases[first] > driver_release)
        first++;
    LEAT_TRY(leat_driver_load(files + first, names, &nvrtc, error));

    LEAT_TRY(CALL(error, nvrtcVersion, &release, &(int){0}));
    if (release > driver_release)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "it is of CUDA %d, whose code a driver of CUDA %d cannot load", release,
                         driver_release);

    LEAT_TRY(CALL(error, nvrtcGetNumSupportedArchs, &architecture_count));
    if (architecture_count > MOST_ARCHITECTURES)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "it has over %d targets", MOST_ARCHITECTURES);
    return CALL(error, nvrtcGetSupportedArchs, architectures);
}

static void load(void) {
    load_status = open_compiler(&absence);
}

/* The newest that a device can run, or 0. */
static int architecture_for(int capability) {
    int found = 0;
    for (int i = 0; i < architecture_count && architectures[i] <= capability; i++)
        found = architectures[i];
    return found;
}

/* ---- Compiling ---- */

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

static leat_status take_image(nvrtcProgram program, bool is_ptx, char **image, leat_error *error) {
    size_t size_bytes;
    LEAT_TRY(is_ptx ? CALL(error, nvrtcGetPTXSize, program, &size_bytes)
                    : CALL(error, nvrtcGetCUBINSize, program, &size_bytes));
    *image = leat_alloc(size_bytes, 1);
    if (!*image)
        return leat_out_of_memory(error);
    return is_ptx ? CALL(error, nvrtcGetPTX, program, *image)
                  : CALL(error, nvrtcGetCUBIN, program, *image);
}

static leat_status build(nvrtcProgram program, int capability, char **image, leat_error *error) {
    int architecture = architecture_for(capability);
    if (architecture == 0)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "the NVRTC of CUDA %d no longer compiles for compute capability %d.%d; "
                         "expected that of an older toolkit",
                         release, capability / 10, capability % 10);

    bool is_ptx = architecture != capability;
    leat_phrase option = {0};
    leat_phrase_append(&option, "--gpu-architecture=%s_%d", is_ptx ? "compute" : "sm",
                       architecture);
    unsigned code = nvrtc.nvrtcCompileProgram(program, 1, (const char *[]){option.chars});
    if (code == NVRTC_ERROR_COMPILATION)
        return refuse_source(program, error);
    LEAT_TRY(check(code, "nvrtcCompileProgram", error));
    return take_image(program, is_ptx, image, error);
}

leat_status leat_nvrtc_compile(const char *source, leat_cuda_target target, char **image,
                               leat_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *image = NULL;
    driver_release = target.driver_release;
    pthread_once(&once, load);
    if (load_status != LEAT_OK)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "kernels need NVRTC, of the CUDA toolkit: %s",
                         absence.message);

    nvrtcProgram program;
    LEAT_TRY(CALL(error, nvrtcCreateProgram, &program, source, "kernel.cu", 0, NULL, NULL));
    leat_status status = build(program, target.capability, image, error);
    nvrtc.nvrtcDestroyProgram(&program);
    if (status != LEAT_OK) {
        leat_free(*image);
        *image = NULL;
    }
    return status;
}
