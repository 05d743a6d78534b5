/* The data is a stack of tables, and each index picks a row from each. */
LEAT_KERNEL {
    const int row_count = leat.ints[0], row_size = leat.ints[1];
    LEAT_FOR_EACH (i) {
        int row = i / row_size, table = row / leat.inputs[1].count;
        long index = LEAT_INPUT(1)[row % leat.inputs[1].count];
        if (index >= -row_count && index < row_count) {
            int picked = table * row_count + (int)(index < 0 ? index + row_count : index);
            LEAT_OUTPUT(0)[i] = LEAT_INPUT(0)[picked * row_size + i % row_size];
        } else {
            LEAT_GLOBAL long *fault = (LEAT_GLOBAL long *)(leat_fault + leat.fault.offset_bytes);
            fault[0] = 1;
            fault[1] = index;
            fault[2] = row_count;
        }
    }
}
