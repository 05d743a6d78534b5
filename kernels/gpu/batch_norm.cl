/* The first int is the elements of one channel of one image; the first real is epsilon. */
LEAT_KERNEL {
    LEAT_FOR_EACH (i) {
        int channel = i / leat.ints[0] % leat.inputs[1].count;
        float factor = LEAT_INPUT(1)[channel] / sqrt(LEAT_INPUT(4)[channel] + leat.reals[0]);
        LEAT_OUTPUT(0)[i] =
            (LEAT_INPUT(0)[i] - LEAT_INPUT(3)[channel]) * factor + LEAT_INPUT(2)[channel];
    }
}
