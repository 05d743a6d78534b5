/* A batch of matrix products, tiled. A group computes a square of the result, and each member a
 * smaller one in its registers, from strips of the two operands that the group shares.
 *
 * The source before this says what the matrices are, with DECLARE_PRODUCT(which), LEFT(row, step),
 * RIGHT(step, column) and STORE(row, column, sum). The last three ints are the sizes. */

#define TILE 32
#define STRIP 16
#define OWN 4 /* TILE / OWN, squared, is the size of a group */

LEAT_KERNEL {
    LEAT_SHARED float left[STRIP][TILE + 1], right[STRIP][TILE + 1];
    const int rows = leat.ints[13], columns = leat.ints[14], depth = leat.ints[15];
    const int tiles_down = (rows + TILE - 1) / TILE, tiles_across = (columns + TILE - 1) / TILE;
    const int first_row = LEAT_GROUP / tiles_across % tiles_down * TILE;
    const int first_column = LEAT_GROUP % tiles_across * TILE;
    const int own_row = LEAT_MEMBER / (TILE / OWN) * OWN, own_column = LEAT_MEMBER % (TILE / OWN) * OWN;
    DECLARE_PRODUCT(LEAT_GROUP / tiles_across / tiles_down);

    float sums[OWN][OWN] = {{0}};
    for (int first_step = 0; first_step < depth; first_step += STRIP) {
        for (int i = LEAT_MEMBER; i < STRIP * TILE; i += LEAT_GROUP_SIZE) {
            int row = first_row + i / STRIP, step = first_step + i % STRIP;
            left[i % STRIP][i / STRIP] = row < rows && step < depth ? LEFT(row, step) : 0;

            int column = first_column + i % TILE;
            step = first_step + i / TILE;
            right[i / TILE][i % TILE] = column < columns && step < depth ? RIGHT(step, column) : 0;
        }
        LEAT_BARRIER();

        for (int step = 0; step < STRIP; step++) {
#pragma unroll
            for (int i = 0; i < OWN * OWN; i++)
                sums[i / OWN][i % OWN] +=
                    left[step][own_row + i / OWN] * right[step][own_column + i % OWN];
        }
        LEAT_BARRIER();
    }

#pragma unroll
    for (int i = 0; i < OWN * OWN; i++) {
        int row = first_row + own_row + i / OWN, column = first_column + own_column + i % OWN;
        if (row < rows && column < columns)
            STORE(row, column, sums[i / OWN][i % OWN]);
    }
}
