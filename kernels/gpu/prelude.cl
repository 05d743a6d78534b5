/* What comes before every kernel, so that one source serves OpenCL and CUDA. Before this in turn
 * come the operands' element types, leat_input_type_0 and so on. */

#ifdef __OPENCL_VERSION__
#define LEAT_GLOBAL __global
#define LEAT_SHARED __local
#define LEAT_SHARED_POINTER __local
#define LEAT_FUNCTION static inline
#define LEAT_ENTRY __kernel
#define LEAT_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define LEAT_GROUP ((int)get_group_id(0))
#define LEAT_MEMBER ((int)get_local_id(0))
#define LEAT_INFINITY INFINITY
#else
#define LEAT_GLOBAL
#define LEAT_SHARED __shared__
#define LEAT_SHARED_POINTER
#define LEAT_FUNCTION static __device__ inline
#define LEAT_ENTRY extern "C" __global__
#define LEAT_BARRIER() __syncthreads()
#define LEAT_GROUP ((int)blockIdx.x)
#define LEAT_MEMBER ((int)threadIdx.x)
#define LEAT_INFINITY __int_as_float(0x7f800000)
#endif

/* From here to LEAT_PARAMETERS, devices/launch.h says the same. */
#define LEAT_GROUP_SIZE 64
#define LEAT_MAX_RANK 8

typedef struct {
    long offset_bytes;
    int count, rank;
    int dims[LEAT_MAX_RANK];
} leat_operand;

typedef struct {
    leat_operand inputs[8], outputs[4], fault;
    int ints[16];
    float reals[2];
} leat_arguments;

#define LEAT_PARAMETERS                                                                            \
    LEAT_GLOBAL char *leat_input_0, LEAT_GLOBAL char *leat_input_1,                                \
        LEAT_GLOBAL char *leat_input_2, LEAT_GLOBAL char *leat_input_3,                            \
        LEAT_GLOBAL char *leat_input_4, LEAT_GLOBAL char *leat_input_5,                            \
        LEAT_GLOBAL char *leat_input_6, LEAT_GLOBAL char *leat_input_7,                            \
        LEAT_GLOBAL char *leat_output_0, LEAT_GLOBAL char *leat_output_1,                          \
        LEAT_GLOBAL char *leat_output_2, LEAT_GLOBAL char *leat_output_3,                          \
        LEAT_GLOBAL char *leat_fault, const leat_arguments leat

#define LEAT_KERNEL LEAT_ENTRY void leat_kernel(LEAT_PARAMETERS)

/* An operand's elements; `n` is a digit. */
#define LEAT_INPUT(n)                                                                              \
    ((const LEAT_GLOBAL leat_input_type_##n *)(leat_input_##n + leat.inputs[n].offset_bytes))
#define LEAT_OUTPUT(n)                                                                             \
    ((LEAT_GLOBAL leat_output_type_##n *)(leat_output_##n + leat.outputs[n].offset_bytes))

/* A size of a leat_operand. A negative axis counts from the end, and is 1 before the first. */
#define LEAT_DIM(operand, axis) (operand).dims[LEAT_MAX_RANK + (axis) - ((axis) < 0 ? 0 : (operand).rank)]

/* Runs the statement after it, with `i` as this work item's element of output 0, if it has one. */
#define LEAT_FOR_EACH(i)                                                                           \
    for (int i = LEAT_GROUP * LEAT_GROUP_SIZE + LEAT_MEMBER; i < leat.outputs[0].count;            \
         i = leat.outputs[0].count)

/* The position in `from` that broadcasts to that one of `to`, among all but the last few axes. */
LEAT_FUNCTION int leat_broadcast(leat_operand from, leat_operand to, int position, int ignored) {
    int found = 0, stride = 1;
    for (int axis = LEAT_MAX_RANK - 1 - ignored; axis >= LEAT_MAX_RANK - from.rank; axis--) {
        found += from.dims[axis] > 1 ? position % to.dims[axis] * stride : 0;
        position /= to.dims[axis];
        stride *= from.dims[axis];
    }
    return found;
}

/* The element of input `n` that broadcasts to element `i` of output 0. */
#define LEAT_AT(n, i)                                                                              \
    LEAT_INPUT(n)[leat.inputs[n].count == leat.outputs[0].count                                    \
                      ? (i)                                                                        \
                      : leat_broadcast(leat.inputs[n], leat.outputs[0], i, 0)]

/* Gives every member the sum, or the largest, of the group's values. `room` has one for each. */
LEAT_FUNCTION float leat_combine(LEAT_SHARED_POINTER float *room, float value, bool takes_largest) {
    room[LEAT_MEMBER] = value;
    for (int distance = LEAT_GROUP_SIZE / 2; distance > 0; distance /= 2) {
        LEAT_BARRIER();
        if (LEAT_MEMBER < distance) {
            float own = room[LEAT_MEMBER], other = room[LEAT_MEMBER + distance];
            room[LEAT_MEMBER] = takes_largest ? fmax(own, other) : own + other;
        }
    }
    LEAT_BARRIER();
    value = room[0];
    LEAT_BARRIER();
    return value;
}
