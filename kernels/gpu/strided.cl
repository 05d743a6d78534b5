/* Transpose and Slice. The ints are the input's stride along each axis of the output, laid out as
 * its dims are, and then its first element. */
LEAT_KERNEL {
    LEAT_FOR_EACH (i) {
        int from = leat.ints[LEAT_MAX_RANK], rest = i;
        for (int axis = LEAT_MAX_RANK - 1; rest > 0; axis--) {
            from += rest % leat.outputs[0].dims[axis] * leat.ints[axis];
            rest /= leat.outputs[0].dims[axis];
        }
        LEAT_OUTPUT(0)[i] = LEAT_INPUT(0)[from];
    }
}
