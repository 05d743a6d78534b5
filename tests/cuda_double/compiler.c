/* A double of NVRTC. It has the C++ compiler build a kernel for the CPU, as CUDA would see its
 * source; the "machine code" has the path of that library. */
#include "tests/cuda_double/double.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

LEAT_NVRTC_FUNCTIONS(DECLARE)

enum {
    INVALID_OPTION = 5,
    INTERNAL_ERROR = 11
};

struct _nvrtcProgram {
    char *source;
    double_image image;
    char log[4096];
};

static const int architectures[] = {75, 80, 90};

static const char built_ins[] =
    "#define __global__\n"
    "#define __device__\n"
    "#define __shared__ static\n"
    "#define ONE(name) static inline float name(float x) { return __builtin_##name##f(x); }\n"
    "#define TWO(name) static inline float name(float x, float y) { return __builtin_##name##f(x, "
    "y); }\n"
    "ONE(fabs) ONE(exp) ONE(expm1) ONE(erf) ONE(erfc) ONE(tanh) ONE(sqrt)\n"
    "ONE(log1p) TWO(pow) TWO(fmax)\n"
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

/* A copy of this library under the name of an older one is of that release. */
unsigned nvrtcVersion(int *major, int *minor) {
    Dl_info self;
    *major = dladdr(architectures, &self) && strstr(self.dli_fname, ".so.12") ? 12 : 13;
    *minor = 0;
    return NVRTC_SUCCESS;
}

unsigned nvrtcGetNumSupportedArchs(int *count) {
    *count = sizeof architectures / sizeof *architectures;
    return NVRTC_SUCCESS;
}

unsigned nvrtcGetSupportedArchs(int *numbers) {
    memcpy(numbers, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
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
             program->image.path);
    FILE *compiler = popen(command, "w");
    if (!compiler)
        return false;
    fprintf(compiler, "%sextern \"C\" const bool cooperates = %d;\n%s", built_ins,
            strstr(program->source, "LEAT_SHARED float") != NULL, program->source);
    return pclose(compiler) == 0;
}

static bool try_read_target(const char *option, double_image *image) {
    for (size_t i = 0; i < 2 * (sizeof architectures / sizeof *architectures); i++) {
        char known[64];
        image->architecture = architectures[i / 2];
        image->is_ptx = i % 2;
        snprintf(known, sizeof known, "--gpu-architecture=%s_%d", image->is_ptx ? "compute" : "sm",
                 image->architecture);
        if (strcmp(option, known) == 0)
            return true;
    }
    return false;
}

unsigned nvrtcCompileProgram(nvrtcProgram program, int option_count, const char *const *options) {
    double_image *image = &program->image;
    *image = (double_image){.path = "/tmp/leat-kernel-XXXXXX"};
    nvrtcVersion(&image->release, &(int){0});
    if (option_count != 1 || !try_read_target(options[0], image))
        return INVALID_OPTION;
    int descriptor = mkstemp(image->path);
    if (descriptor < 0)
        return INTERNAL_ERROR;

    bool is_compiled = try_compile(program);
    if (!is_compiled && read(descriptor, program->log, sizeof program->log - 1) >= 0)
        unlink(image->path);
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

unsigned nvrtcGetPTXSize(nvrtcProgram program, size_t *size_bytes) {
    *size_bytes = sizeof program->image;
    return NVRTC_SUCCESS;
}

unsigned nvrtcGetPTX(nvrtcProgram program, char *image) {
    double_image ptx = program->image;
    ptx.is_ptx = true;
    memcpy(image, &ptx, sizeof ptx);
    return NVRTC_SUCCESS;
}

/* A virtual architecture has no machine code. */
unsigned nvrtcGetCUBINSize(nvrtcProgram program, size_t *size_bytes) {
    *size_bytes = program->image.is_ptx ? 0 : sizeof program->image;
    return NVRTC_SUCCESS;
}

unsigned nvrtcGetCUBIN(nvrtcProgram program, char *image) {
    if (program->image.is_ptx)
        return INTERNAL_ERROR;
    memcpy(image, &program->image, sizeof program->image);
    return NVRTC_SUCCESS;
}
