/* Functions as TVM would compile them, written to its ABI without any header of Leat's. They check
 * their arguments as TVM's do, and the alignment that those only assume. With DIRECT, the library
 * links to the services by name, as one that was built from C does. */
#include <stdint.h>
#include <string.h>

typedef struct tensor {
    float *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} tensor;

typedef struct team {
    void *barrier;
    int32_t task_count;
} team;

typedef int lambda(int task, team *all, void *closure);

#ifdef DIRECT
#define SERVICE(result, name, parameters) result name parameters;
#define USE(name) name
#else
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator */
#define SERVICE(result, name, parameters) result(*__##name) parameters;
#define USE(name) __##name
#endif

SERVICE(void, TVMAPISetLastError, (const char *))
SERVICE(void *, TVMBackendAllocWorkspace, (int, int, uint64_t, int, int))
SERVICE(int, TVMBackendFreeWorkspace, (int, int, void *))
SERVICE(int, TVMBackendParallelLaunch, (lambda *, void *, int))
#ifdef BARRIER
SERVICE(int, TVMBackendParallelBarrier, (int, team *))
#endif

#define FUNCTION(name)                                                                             \
    int32_t name(tensor **arguments, const int32_t *kinds, int32_t count);                         \
    int32_t name(tensor **arguments, const int32_t *kinds, int32_t count)

static int fail(const char *message) {
    USE(TVMAPISetLastError)(message);
    return -1;
}

static int64_t count_of(const tensor *x) {
    int64_t count = 1;
    for (int axis = 0; axis < x->rank; axis++)
        count *= x->shape[axis];
    return count;
}

static int check(tensor **arguments, const int32_t *kinds, int32_t count, int32_t expected_count) {
    for (int32_t i = 0; i < count; i++) {
        const tensor *x = arguments[i];
        if (kinds[i] != 7 || x->device_type != 1 || x->strides || x->byte_offset ||
            (uintptr_t)x->data % 128)
            return fail("Assert fail: an argument is no dense, aligned tensor on the CPU");
        if (x->code != 2 || x->bits != 32 || x->lanes != 1)
            return fail("Assert fail: an argument is expected to be float32");
    }
    return count == expected_count ? 0 : fail("Assert fail: num_args is wrong");
}

typedef struct sum {
    tensor **arguments;
    float sign, *workspace;
} sum;

static int sum_block(int task, team *all, void *closure) {
    const sum *job = closure;
    int64_t count = count_of(job->arguments[2]),
            block = (count + all->task_count - 1) / all->task_count;
    for (int64_t i = task * block; i < count && i < (task + 1) * block; i++)
        job->workspace[i] = job->arguments[0]->data[i] + job->sign * job->arguments[1]->data[i];
#ifdef BARRIER
    return USE(TVMBackendParallelBarrier)(task, all);
#else
    return 0;
#endif
}

static int add_signed(tensor **arguments, const int32_t *kinds, int32_t count, float sign) {
    if (check(arguments, kinds, count, 3) != 0)
        return -1;
    size_t size_bytes = (size_t)count_of(arguments[2]) * sizeof(float);
    sum job = {arguments, sign, USE(TVMBackendAllocWorkspace)(1, 0, size_bytes, 2, 32)};
    if (!job.workspace)
        return -1;

    int code = USE(TVMBackendParallelLaunch)(sum_block, &job, 0);
    memcpy(arguments[2]->data, job.workspace, size_bytes);
    return code | USE(TVMBackendFreeWorkspace)(1, 0, job.workspace);
}

FUNCTION(elemwise_add) {
    return add_signed(arguments, kinds, count, 1);
}

FUNCTION(elemwise_sub) {
    return add_signed(arguments, kinds, count, -1);
}

/* The rank that it is given, and the tasks of a launch. */
static int count_tasks(int task, team *all, void *result) {
    if (task == 0)
        *(float *)result = (float)all->task_count;
    return 0;
}

FUNCTION(describe) {
    if (check(arguments, kinds, count, 3) != 0)
        return -1;
    arguments[1]->data[0] = (float)arguments[0]->rank;
    return USE(TVMBackendParallelLaunch)(count_tasks, arguments[2]->data, 0);
}

static int fail_last(int task, team *all, void *closure) {
    (void)closure;
    return task + 1 == all->task_count ? fail("the last task gave up") : 0;
}

FUNCTION(give_up) {
    return check(arguments, kinds, count, 2) | USE(TVMBackendParallelLaunch)(fail_last, NULL, 0);
}
