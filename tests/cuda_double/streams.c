/* The double's modules and streams. Each stream has a thread, so its work is truly asynchronous. */
#include "devices/launch.h"
#include "tests/cuda_double/double.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    MEMBER_STACK_BYTES = 32 << 10
};

struct CUfunc_st {
    CUcontext context;
    bool cooperates; /* its threads meet at barriers */
    void (*enter)(unsigned block, unsigned thread, void (*barrier)(void), void (*trap)(void));
    void (*run)(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                void *, void *, void *, leat_kernel_arguments);
    SLIST_ENTRY(CUfunc_st) link;
};

/* A copy, a launch or a callback. */
typedef struct command {
    void *to;
    const void *from;
    size_t size_bytes;
    CUfunction function;
    leat_launch launch;
    void (*callback)(CUstream, unsigned, void *);
    STAILQ_ENTRY(command) link;
} command;

struct CUstream_st {
    CUcontext context;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    STAILQ_HEAD(, command) commands; /* the first may be in progress */
    bool is_closing;
};

/* Shared memory is static, so one kernel runs at a time. */
static struct {
    pthread_mutex_t mutex; /* over all the rest */
    SLIST_HEAD(, CUfunc_st) functions;

    const command *work;
    unsigned block, member; /* whose turn it is */
    unsigned ended_count;
    bool has_trapped;
    ucontext_t members[LEAT_GROUP_SIZE + 1]; /* the last is the stream's own */
} processor = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* ---- Kernels ---- */

static unsigned admit_image(const double_image *image) {
    if (!current_context())
        return INVALID_CONTEXT;
    if (image->release > double_release)
        return INVALID_IMAGE;
    if (image->architecture > double_capability ||
        (!image->is_ptx && image->architecture / 10 != double_capability / 10))
        return NO_BINARY_FOR_GPU;
    return *fault_of(current_context());
}

unsigned cuModuleLoadData(CUmodule *module, const void *image) {
    const char *path = ((const double_image *)image)->path;
    unsigned code = admit_image(image);
    *module = code == CUDA_SUCCESS ? dlopen(path, RTLD_NOW) : NULL;
    unlink(path);
    return *module || code != CUDA_SUCCESS ? code : INVALID_IMAGE;
}

unsigned cuModuleUnload(CUmodule module) {
    return dlclose(module) == 0 ? CUDA_SUCCESS : INVALID_VALUE;
}

unsigned cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    if (!dlsym(module, name) || !(*function = malloc(sizeof **function)))
        return CUDA_ERROR_NOT_FOUND;
    **function = (struct CUfunc_st){current_context(), *(const bool *)dlsym(module, "cooperates"),
                                    dlsym(module, "enter"), .run = dlsym(module, name)};
    pthread_mutex_lock(&processor.mutex);
    SLIST_INSERT_HEAD(&processor.functions, *function, link);
    pthread_mutex_unlock(&processor.mutex);
    return CUDA_SUCCESS;
}

static void trap(void) {
    processor.has_trapped = true;
}

static void meet(void);

static void enter(unsigned block, unsigned member) {
    processor.block = block;
    processor.member = member;
    processor.work->function->enter(block, member, meet, trap);
}

/* A barrier gives the next member its turn, so all have come to it when this one goes on. */
static void meet(void) {
    unsigned block = processor.block, member = processor.member;
    if (processor.ended_count > 0)
        abort(); /* another has passed the barrier by */
    processor.member = (member + 1) % LEAT_GROUP_SIZE;
    swapcontext(&processor.members[member], &processor.members[processor.member]);
    enter(block, member);
}

static void run_member(void) {
    const leat_launch *launch = &processor.work->launch;
    CUfunction function = processor.work->function;
    void *const *m = launch->memories;
    for (unsigned block = 0; block < launch->group_count; block++) {
        enter(block, processor.member);
        function->run(m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9], m[10], m[11],
                      m[12], launch->arguments);
        if (function->cooperates)
            meet();
    }
    processor.ended_count++;
}

/* With a thread for each member, a barrier would cost as many trips through Linux's scheduler. */
static void run_members_in_turns(void) {
    static char stacks[LEAT_GROUP_SIZE][MEMBER_STACK_BYTES];
    ucontext_t *members = processor.members;
    for (unsigned i = 0; i < LEAT_GROUP_SIZE; i++) {
        getcontext(&members[i]);
        members[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        members[i].uc_link = &members[i + 1];
        makecontext(&members[i], run_member, 0);
    }
    swapcontext(&members[LEAT_GROUP_SIZE], &members[0]);
}

static void run_kernel(const command *work) {
    pthread_mutex_lock(&processor.mutex);
    processor.work = work;
    processor.member = processor.ended_count = 0;
    processor.has_trapped = false;
    if (work->function->cooperates)
        run_members_in_turns();
    else
        for (; processor.member < LEAT_GROUP_SIZE; processor.member++)
            run_member();

    if (processor.ended_count < LEAT_GROUP_SIZE)
        abort(); /* one still waits at a barrier */
    if (processor.has_trapped)
        *fault_of(work->function->context) = CUDA_ERROR_LAUNCH_FAILED;
    pthread_mutex_unlock(&processor.mutex);
}

/* ---- Streams ---- */

/* After a fault, callbacks alone are served. */
static void perform(CUstream stream, const command *work) {
    unsigned fault = *fault_of(stream->context);
    is_in_callback = work->callback != NULL;
    if (work->callback)
        work->callback(stream, fault, work->to);
    else if (!fault && work->function)
        run_kernel(work);
    else if (!fault)
        memcpy(work->to, work->from, work->size_bytes);
}

static void *serve(void *context) {
    CUstream stream = context;
    pthread_mutex_lock(&stream->mutex);
    for (command *work; (work = STAILQ_FIRST(&stream->commands)) || !stream->is_closing;) {
        if (!work) {
            pthread_cond_wait(&stream->changed, &stream->mutex);
            continue;
        }
        pthread_mutex_unlock(&stream->mutex);
        perform(stream, work);

        pthread_mutex_lock(&stream->mutex);
        STAILQ_REMOVE_HEAD(&stream->commands, link);
        free(work);
        pthread_cond_broadcast(&stream->changed);
    }
    pthread_mutex_unlock(&stream->mutex);
    return NULL;
}

unsigned cuStreamCreate(CUstream *stream, unsigned flags) {
    if (current_context() && *fault_of(current_context()))
        return *fault_of(current_context());
    if (!current_context() || flags != CU_STREAM_NON_BLOCKING ||
        !(*stream = malloc(sizeof **stream)))
        return INVALID_VALUE;
    **stream = (struct CUstream_st){current_context(), .mutex = PTHREAD_MUTEX_INITIALIZER,
                                    PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&(*stream)->commands);
    return pthread_create(&(*stream)->thread, NULL, serve, *stream) == 0 ? CUDA_SUCCESS
                                                                         : INVALID_VALUE;
}

unsigned cuStreamDestroy_v2(CUstream stream) {
    pthread_mutex_lock(&stream->mutex);
    stream->is_closing = true;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->mutex);
    pthread_join(stream->thread, NULL);
    free(stream);
    return CUDA_SUCCESS;
}

/* After a fault it returns at once, though callbacks may be still to come. */
unsigned cuStreamSynchronize(CUstream stream) {
    count_wait();
    pthread_mutex_lock(&stream->mutex);
    while (!STAILQ_EMPTY(&stream->commands) && !*fault_of(stream->context))
        pthread_cond_wait(&stream->changed, &stream->mutex);
    pthread_mutex_unlock(&stream->mutex);
    return stream->context == current_context() ? *fault_of(stream->context) : INVALID_CONTEXT;
}

static unsigned enqueue(CUstream stream, bool is_valid, const command *work) {
    if (*fault_of(stream->context))
        return *fault_of(stream->context);
    command *kept = is_valid && stream->context == current_context() ? malloc(sizeof *kept) : NULL;
    if (!kept)
        return INVALID_VALUE;
    *kept = *work;
    pthread_mutex_lock(&stream->mutex);
    STAILQ_INSERT_TAIL(&stream->commands, kept, link);
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->mutex);
    return CUDA_SUCCESS;
}

unsigned cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size_bytes,
                              CUstream stream) {
    return enqueue(stream, is_device_memory(to, size_bytes) && admit_copy(from, size_bytes),
                   &(command){address_of(to), from, .size_bytes = size_bytes});
}

unsigned cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size_bytes, CUstream stream) {
    return enqueue(stream, is_device_memory(from, size_bytes) && admit_copy(to, size_bytes),
                   &(command){to, address_of(from), .size_bytes = size_bytes});
}

unsigned cuStreamAddCallback(CUstream stream, void (*callback)(CUstream, unsigned, void *),
                             void *data, unsigned flags) {
    return enqueue(stream, flags == 0, &(command){data, .callback = callback});
}

unsigned cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
    command work = {.function = function, .launch.group_count = grid_x};
    bool is_valid = function->context == current_context() && grid_x > 0 && grid_x <= INT32_MAX &&
                    block_x == LEAT_GROUP_SIZE && grid_y * grid_z * block_y * block_z == 1 &&
                    shared_bytes == 0 && !extra;

    for (size_t i = 0; i < LEAT_KERNEL_OPERANDS; i++) {
        void *memory = work.launch.memories[i] = *(void **)parameters[i];
        is_valid &= !memory || is_device_memory((uintptr_t)memory, 1);
    }
    work.launch.arguments = *(const leat_kernel_arguments *)parameters[LEAT_KERNEL_OPERANDS];
    return enqueue(stream, is_valid, &work);
}
