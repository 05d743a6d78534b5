/* A group takes one line, of the first int's length. The first real is epsilon. */
LEAT_KERNEL {
    LEAT_SHARED float room[LEAT_GROUP_SIZE];
    const int length = leat.ints[0];
    const int begin = LEAT_GROUP * length + LEAT_MEMBER, end = (LEAT_GROUP + 1) * length;

    float sum = 0;
    for (int i = begin; i < end; i += LEAT_GROUP_SIZE)
        sum += LEAT_INPUT(0)[i];
    const float mean = leat_combine(room, sum, false) / length;

    float squares = 0;
    for (int i = begin; i < end; i += LEAT_GROUP_SIZE)
        squares += (LEAT_INPUT(0)[i] - mean) * (LEAT_INPUT(0)[i] - mean);
    const float inverse = 1 / sqrt(leat_combine(room, squares, false) / length + leat.reals[0]);

    for (int i = begin; i < end; i += LEAT_GROUP_SIZE) {
        float bias = leat.inputs[2].count > 0 ? LEAT_AT(2, i) : 0;
        LEAT_OUTPUT(0)[i] = (LEAT_INPUT(0)[i] - mean) * inverse * LEAT_AT(1, i) + bias;
    }
}
