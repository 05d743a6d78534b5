/* A group sums or averages one set. The first int has a bit for each of the dims that is folded. */

/* The offset of a position among the axes that are in `axes`. */
LEAT_FUNCTION int offset_among(leat_operand x, int axes, int position) {
    int offset = 0, stride = 1;
    for (int axis = LEAT_MAX_RANK - 1; position > 0; axis--) {
        if (axes >> axis & 1) {
            offset += position % x.dims[axis] * stride;
            position /= x.dims[axis];
        }
        stride *= x.dims[axis];
    }
    return offset;
}

LEAT_KERNEL {
    LEAT_SHARED float room[LEAT_GROUP_SIZE];
    const int folded = leat.ints[0], averages = leat.ints[1];
    const int count = leat.inputs[0].count / leat.outputs[0].count;
    const int first = count > 0 ? offset_among(leat.inputs[0], ~folded, LEAT_GROUP) : 0;

    float sum = 0;
    for (int i = LEAT_MEMBER; i < count; i += LEAT_GROUP_SIZE)
        sum += LEAT_INPUT(0)[first + offset_among(leat.inputs[0], folded, i)];
    sum = leat_combine(room, sum, false);
    if (LEAT_MEMBER == 0)
        LEAT_OUTPUT(0)[LEAT_GROUP] = averages ? sum / count : sum;
}
