/* A double of NVRTC. It has the C++ compiler build a kernel for the CPU, as CUDA would see its
 * source; the "machine code" is the path of that library. */
#include "devices/cuda_api.h"
#include "devices/driver.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DECLARE(result, name, parameters) LEAT_API result name parameters;
LEAT_NVRTC_FUNCTIONS(DECLARE)

enum {
    LEAT_CUDA_CONSTANTS(LEAT_DRIVER_CONSTANT) INTERNAL_ERROR = 11
};

struct _nvrtcProgram {
    char *source;
    char path[sizeof "/tmp/leat-kernel-XXXXXX"];
    char log[4096];
};

static const char built_ins[] =
    "#define __global__\n"
    "#define __device__\n"
    "#define __shared__ static\n"
    "#define ONE(name) static inline float name(float x) { return __builtin_##name##f(x); }\n"
    "#define TWO(name) static inline float name(float x, float y) { return __builtin_##name##f(x, "
    "y); }\n"
    "ONE(exp) ONE(erf) ONE(erfc) ONE(tanh) ONE(sqrt) TWO(pow) TWO(fmax)\n"
    "static inline bool isnan(float x) { return x != x; }\n"
    "static inline float __int_as_float(int bits) { union { int i; float f; } u = {bits}; return "
    "u.f; }\n"
    "static __thread struct { unsigned x; } blockIdx, threadIdx;\n"
    "static __thread void (*__syncthreads)(), (*__trap)();\n"
    "extern \"C\" void enter(unsigned block, unsigned thread, void (*barrier)(), void (*trap)()) "
    "{\n"
    "    blockIdx.x = block, threadIdx.x = thread, __syncthreads = barrier, __trap = trap;\n"
    "}\n";

const char *nvrtcGetErrorString(unsigned code) {
    return code == NVRTC_SUCCESS ? "NVRTC_SUCCESS" : "NVRTC_ERROR";
}

unsigned nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                            int header_count, const char *const *headers,
                            const char *const *header_names) {
    (void)name, (void)header_count, (void)headers, (void)header_names;
    *program = calloc(1, sizeof **program);
    return *program && ((*program)->source = strdup(source)) ? NVRTC_SUCCESS : INTERNAL_ERROR;
}

unsigned nvrtcDestroyProgram(nvrtcProgram *program) {
    free((*program)->source);
    free(*program);
    return NVRTC_SUCCESS;
}

/* The compiler leaves its messages in the file, if it leaves no library there. */
static bool try_compile(const struct _nvrtcProgram *program) {
    char command[256];
    snprintf(command, sizeof command,
             "p=%s; c++ -x c++ -shared -fPIC -O1 -nostdlib -o $p.so - -lm 2>$p && mv $p.so $p",
             program->path);
    FILE *compiler = popen(command, "w");
    if (!compiler)
        return false;
    fprintf(compiler, "%sextern \"C\" const bool cooperates = %d;\n%s", built_ins,
            strstr(program->source, "LEAT_SHARED float") != NULL, program->source);
    return pclose(compiler) == 0;
}

unsigned nvrtcCompileProgram(nvrtcProgram program, int option_count, const char *const *options) {
    snprintf(program->path, sizeof program->path, "/tmp/leat-kernel-XXXXXX");
    int descriptor = mkstemp(program->path);
    if (descriptor < 0 || option_count != 1 || strcmp(options[0], "--gpu-architecture=sm_90") != 0)
        return INTERNAL_ERROR;

    bool is_compiled = try_compile(program);
    if (!is_compiled && read(descriptor, program->log, sizeof program->log - 1) >= 0)
        unlink(program->path);
    close(descriptor);
    return is_compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

unsigned nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size_bytes) {
    *size_bytes = strlen(program->log) + 1;
    return NVRTC_SUCCESS;
}

unsigned nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    memcpy(log, program->log, strlen(program->log) + 1);
    return NVRTC_SUCCESS;
}

unsigned nvrtcGetCUBINSize(nvrtcProgram program, size_t *size_bytes) {
    *size_bytes = sizeof program->path;
    return NVRTC_SUCCESS;
}

unsigned nvrtcGetCUBIN(nvrtcProgram program, char *image) {
    memcpy(image, program->path, sizeof program->path);
    return NVRTC_SUCCESS;
}
