/* A group takes one line, of the first int's length. */
LEAT_KERNEL {
    LEAT_SHARED float room[LEAT_GROUP_SIZE];
    const int begin = LEAT_GROUP * leat.ints[0] + LEAT_MEMBER, end = (LEAT_GROUP + 1) * leat.ints[0];

    float largest = -LEAT_INFINITY;
    for (int i = begin; i < end; i += LEAT_GROUP_SIZE)
        largest = fmax(largest, LEAT_INPUT(0)[i]);
    largest = leat_combine(room, largest, true);

    float sum = 0;
    for (int i = begin; i < end; i += LEAT_GROUP_SIZE)
        sum += LEAT_OUTPUT(0)[i] = exp(LEAT_INPUT(0)[i] - largest);
    sum = leat_combine(room, sum, false);

    for (int i = begin; i < end; i += LEAT_GROUP_SIZE)
        LEAT_OUTPUT(0)[i] /= sum;
}
