LEAT_KERNEL {
    const window_axis down = WINDOW_AXIS(0), across = WINDOW_AXIS(1);
    const int width = LEAT_DIM(leat.outputs[0], -1), pixels = width * LEAT_DIM(leat.outputs[0], -2);
    LEAT_FOR_EACH (i) {
        const LEAT_GLOBAL float *plane = LEAT_INPUT(0) + i / pixels * down.size * across.size;
        float largest = -LEAT_INFINITY;
        for (int tap = 0; tap < down.kernel_size * across.kernel_size; tap++) {
            int source = source_of(down, across, width, i % pixels, tap);
            if (source >= 0 && (plane[source] > largest || isnan(plane[source])))
                largest = plane[source];
        }
        LEAT_OUTPUT(0)[i] = largest;
    }
}
