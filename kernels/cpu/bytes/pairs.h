/* A tile's sums on AVX2, whose quick multiplier adds each pair of products in 16 bits, and
 * saturates. Weights are known ahead, so packing sees to it that no bytes of A can make it do so:
 *
 * - A step whose weights could is split into two, with half of each weight.
 * - Steps whose products fit 16 bits even together form a team. They are added so, and share the
 *   second multiplication, which widens them.
 *
 * A panel is therefore a list of steps, each with its place in A's row; larger teams come first. */
#ifndef LEAT_KERNELS_CPU_BYTES_PAIRS_H
#define LEAT_KERNELS_CPU_BYTES_PAIRS_H

#include "kernels/cpu/bytes/lanes.h"
#include "kernels/cpu/gemm/tile.h"

enum {
    TILE_HEIGHT = 4,
    PANEL_STEP_BYTES = TILE_COLUMNS * LEAT_WORD_BYTES,
    A_OFFSET = 0,

    /* The most that the positive weights of one 16-bit sum may add up to; and the negative. */
    MOST_LOAD = INT16_MAX / UINT8_MAX,
    MOST_WEIGHT = MOST_LOAD / 2,

    /* A larger team's weights would not stay in the registers. */
    LARGEST_TEAM = 3,

    /* The steps among which a team is sought. Lower, and more stay alone; higher, and packing is
     * slower. */
    SOUGHT_STEPS = 12
};

typedef uint16_t halves __attribute__((vector_size(sizeof(vec))));

/* After it come the weights, from the next cache line that follows room for all the offsets. */
typedef struct step_list {
    size_t ends[LARGEST_TEAM]; /* of the teams of 1, 2, ... */
    uint32_t offsets[];
} step_list;

static size_t list_bytes(size_t steps) {
    return leat_round_up(sizeof(step_list) + 2 * steps * sizeof(uint32_t), LEAT_CACHE_LINE);
}

static size_t panel_words(size_t steps) {
    return leat_saturating_add(list_bytes(steps) / LEAT_WORD_BYTES,
                               leat_saturating_mul(steps, 2 * TILE_COLUMNS));
}

INLINE halves pair_sums(words a, words b) {
    return (halves)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
}

/* ---- Packing ---- */

typedef struct step {
    int8_t weights[PANEL_STEP_BYTES];
} step;

/* For each 16-bit sum, the sizes of its positive weights and of its negative. */
typedef struct load {
    halves of[TILE_VECTORS][2];
} load;

/* False, and no change, if that could saturate. */
INLINE bool try_add_load(load *total, const step *s) {
    const words ones = (words)_mm256_set1_epi8(1);
    load sum = *total;
    __m256i most = _mm256_setzero_si256();
    UNROLLED
    for (size_t v = 0; v < TILE_VECTORS; v++) {
        words all = load_words(s->weights + v * sizeof(words), LANES);
        halves positive = pair_sums(ones, (words)_mm256_max_epi8((__m256i)all, (__m256i){0}));
        sum.of[v][0] += positive;
        sum.of[v][1] += positive - pair_sums(ones, all);
        most =
            _mm256_max_epi16(most, _mm256_max_epi16((__m256i)sum.of[v][0], (__m256i)sum.of[v][1]));
    }

    if (_mm256_movemask_epi8(_mm256_cmpgt_epi16(most, _mm256_set1_epi16(MOST_LOAD))))
        return false;
    *total = sum;
    return true;
}

/* Gives the count of steps after splitting. No half is beyond 64, so any two fit a pair. */
static size_t split_steps(const step *plain, size_t count, step *steps, uint32_t *offsets) {
    size_t end = 0;
    for (size_t i = 0; i < count; i++) {
        steps[end] = plain[i];
        offsets[end++] = (uint32_t)(i * LEAT_WORD_BYTES);
        if (try_add_load(&(load){0}, &plain[i]))
            continue;

        for (size_t k = 0; k < PANEL_STEP_BYTES; k++) {
            steps[end].weights[k] = (int8_t)(plain[i].weights[k] / 2);
            steps[end - 1].weights[k] = (int8_t)(plain[i].weights[k] - steps[end].weights[k]);
        }
        offsets[end++] = (uint32_t)(i * LEAT_WORD_BYTES);
    }
    return end;
}

INLINE void swap_steps(step *steps, uint32_t *offsets, size_t a, size_t b) {
    step weights = steps[a];
    uint32_t offset = offsets[a];
    steps[a] = steps[b];
    offsets[a] = offsets[b];
    steps[b] = weights;
    offsets[b] = offset;
}

/* Moves teams of that size to the front of the steps from `first` on, and gives their end. */
static size_t gather_teams(step *steps, uint32_t *offsets, size_t first, size_t end, size_t size) {
    for (size_t leader = first; leader < end; leader++) {
        size_t members[LARGEST_TEAM], found = 0;
        load total = {0};
        for (size_t i = leader; i < leat_min_size(leader + SOUGHT_STEPS, end) && found < size; i++)
            if (try_add_load(&total, &steps[i]))
                members[found++] = i;

        for (size_t i = 0; found == size && i < size; i++)
            swap_steps(steps, offsets, first++, members[i]);
        leader = leat_max_size(leader + 1, first) - 1;
    }
    return first;
}

static void pack(const float *plain, size_t stride, size_t columns, size_t depth, float *packed) {
    (void)stride, (void)columns;
    size_t count = leat_divide_up(depth, LEAT_WORD_BYTES);
    step_list *list = (step_list *)packed;
    step *steps = (step *)((char *)packed + list_bytes(count));
    list->ends[0] = split_steps((const step *)plain, count, steps, list->offsets);
    for (size_t size = LARGEST_TEAM, first = 0; size > 1; size--)
        first = list->ends[size - 1] =
            gather_teams(steps, list->offsets, first, list->ends[0], size);
}

static bool is_sound(const void *packed, size_t count) {
    const step_list *list = packed;
    for (size_t size = LARGEST_TEAM, first = 0; size > 0; size--) {
        size_t end = list->ends[size - 1];
        if (end < first || end > 2 * count || (end - first) % size != 0)
            return false;
        first = end;
    }
    for (size_t i = 0; i < list->ends[0]; i++)
        if ((size_t)list->offsets[i] + LEAT_WORD_BYTES > count * LEAT_WORD_BYTES)
            return false;
    return true;
}

/* ---- Multiplying ---- */

/* It keeps gcc from regrouping the additions, which takes more registers than there are. */
#define SETTLE(x) __asm__ volatile("" : "+x"(x))

INLINE void add_team(vec *sums, size_t vectors, const char *a, const size_t *offsets,
                     const float *b, size_t size) {
    const tile_shape shape = {size, vectors, LANES};
    halves team[TILE_VECTORS] = {0};
    FOR_EACH_SUM (i, v, shape) {
        team[v] += pair_sums((words)splat_word(a + offsets[i], 0),
                             load_words(b + i * TILE_COLUMNS + v * LANES, LANES));
        SETTLE(team[v]);
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        __m256i widened = _mm256_madd_epi16((__m256i)team[v], _mm256_set1_epi16(1));
        __asm__("vpaddd %1, %0, %0" : "+x"(sums[v]) : "x"(widened));
    }
}

/* All the teams of one size, which start at `first`. Gives their end. */
INLINE size_t add_teams(tile *t, tile_shape shape, panel *p, const char *const *a, size_t first,
                        size_t size) {
    const step_list *list = (const step_list *)p->b;
    const float *b = p->b + list_bytes(p->block->depth) / LEAT_WORD_BYTES + first * TILE_COLUMNS;
    const uint32_t *end = list->offsets + list->ends[size - 1];
    const size_t fetched_bytes = size * p->next_b_step;
    uintptr_t next_b = p->next_b;

    for (const uint32_t *at = list->offsets + first; at < end;
         at += size, b += size * TILE_COLUMNS) {
        size_t offsets[LARGEST_TEAM];
        UNROLLED
        for (size_t i = 0; i < size; i++)
            offsets[i] = at[i];
        UNROLLED
        for (size_t r = 0; r < shape.rows; r++)
            add_team(t->sums[r], shape.vectors, a[r], offsets, b, size);
        prefetch_to_l2(next_b);
        next_b += fetched_bytes;
    }
    p->next_b = next_b;
    return list->ends[size - 1];
}

INLINE void add_products(tile *t, tile_shape shape, panel *p, size_t row) {
    const char *a[TILE_HEIGHT];
    find_runs(p, shape, row, 0, a);

    size_t first = 0;
    UNROLLED
    for (size_t size = LARGEST_TEAM; size > 0; size--)
        first = add_teams(t, shape, p, a, first, size);
}

#define PANEL_TRAITS                                                                               \
    .needs_one_run = true, .panel_words = panel_words, .is_sound = is_sound, .pack = pack

#endif
