/* A tile's sums on AVX2, whose quick multiplier adds each pair of products in 16 bits, and
 * saturates. Weights are known ahead, so packing sees to it that no bytes of A can make it do so:
 *
 * - A step whose weights could is split into two, with half of each weight.
 * - Two steps whose four products still fit are coupled: they are added in 16 bits, and so share
 *   the second multiplication, which widens them.
 *
 * A panel is therefore a list of steps, each with its place in A's row. The couples come first. */
#ifndef LEAT_KERNELS_CPU_BYTES_PAIRS_H
#define LEAT_KERNELS_CPU_BYTES_PAIRS_H

#include "kernels/cpu/bytes/tile.h"

enum {
    BYTE_TILE_ROWS = 4,
    A_OFFSET = 0,

    /* The most that the positive weights of one 16-bit sum may add up to; and the negative. */
    MOST_LOAD = INT16_MAX / UINT8_MAX,
    MOST_WEIGHT = MOST_LOAD / 2,

    /* Steps that wait for a partner. Lower, and more stay single; higher, and packing is slower. */
    WAITING_STEPS = 16
};

typedef uint16_t halves __attribute__((vector_size(sizeof(vec))));

/* After it come the weights, from the next cache line that follows room for all the offsets. */
typedef struct step_list {
    size_t coupled_count, count;
    uint32_t offsets[];
} step_list;

static size_t list_bytes(size_t steps) {
    return leat_round_up(sizeof(step_list) + 2 * steps * sizeof(uint32_t), LEAT_CACHE_LINE);
}

static size_t panel_bytes(size_t steps) {
    return leat_saturating_add(list_bytes(steps), leat_saturating_mul(steps, 2 * PANEL_STEP_BYTES));
}

INLINE halves pair_sums(words a, words b) {
    return (halves)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
}

INLINE words widened(halves x) {
    return (words)_mm256_madd_epi16((__m256i)x, _mm256_set1_epi16(1));
}

/* ---- Packing ---- */

typedef struct step {
    words weights[TILE_VECTORS];
    halves loads[TILE_VECTORS][2]; /* of each pair: its positive weights, and its negative */
    uint32_t offset;
} step;

/* Couples fill the list from its start, and single steps from its end. */
typedef struct packer {
    step_list *list;
    char *weights;
    size_t first_single;
    step waiting[WAITING_STEPS];
    size_t waiting_count;
} packer;

static void weigh(step *s) {
    const words ones = (words)_mm256_set1_epi8(1);
    for (size_t v = 0; v < TILE_VECTORS; v++) {
        words positive = (words)_mm256_max_epi8((__m256i)s->weights[v], _mm256_setzero_si256());
        s->loads[v][0] = pair_sums(ones, positive);
        s->loads[v][1] = s->loads[v][0] - pair_sums(ones, s->weights[v]);
    }
}

INLINE bool fit_together(const step *a, const step *b) {
    __m256i over = _mm256_setzero_si256();
    FOR_EACH_WORDS (v, TILE_VECTORS, sign, 2)
        over |= _mm256_cmpgt_epi16((__m256i)(a->loads[v][sign] + b->loads[v][sign]),
                                   _mm256_set1_epi16(MOST_LOAD));
    return _mm256_testz_si256(over, over);
}

static void put_step(packer *p, size_t place, const step *s) {
    p->list->offsets[place] = s->offset;
    memcpy(p->weights + place * PANEL_STEP_BYTES, s->weights, PANEL_STEP_BYTES);
}

static void offer_step(packer *p, const step *s) {
    for (step *other = p->waiting; other < p->waiting + p->waiting_count; other++) {
        if (fit_together(other, s)) {
            put_step(p, p->list->coupled_count++, other);
            put_step(p, p->list->coupled_count++, s);
            *other = p->waiting[--p->waiting_count];
            return;
        }
    }
    if (p->waiting_count == WAITING_STEPS) {
        put_step(p, --p->first_single, &p->waiting[0]);
        p->waiting[0] = p->waiting[--p->waiting_count];
    }
    p->waiting[p->waiting_count++] = *s;
}

/* No half is beyond 64, so any two fit a pair. */
static void offer_halves(packer *p, const step *whole) {
    typedef int8_t signed_bytes __attribute__((vector_size(sizeof(vec))));
    step first = *whole, second = *whole;
    for (size_t v = 0; v < TILE_VECTORS; v++) {
        signed_bytes half = (signed_bytes)whole->weights[v] >> 1;
        first.weights[v] = (words)half;
        second.weights[v] = (words)((signed_bytes)whole->weights[v] - half);
    }
    weigh(&first);
    weigh(&second);
    offer_step(p, &first);
    offer_step(p, &second);
}

static void pack(const int8_t *plain, size_t steps, void *panel) {
    static const step nothing;
    packer p;
    p.list = panel;
    p.list->coupled_count = p.waiting_count = 0;
    p.weights = (char *)panel + list_bytes(steps);
    p.first_single = 2 * steps;

    for (size_t i = 0; i < steps; i++) {
        step s;
        s.offset = (uint32_t)(i * LEAT_STEP_BYTES);
        memcpy(s.weights, plain + i * PANEL_STEP_BYTES, PANEL_STEP_BYTES);
        weigh(&s);
        (fit_together(&s, &nothing) ? offer_step : offer_halves)(&p, &s);
    }
    while (p.waiting_count > 0)
        put_step(&p, --p.first_single, &p.waiting[--p.waiting_count]);

    size_t singles = 2 * steps - p.first_single, coupled = p.list->coupled_count;
    memmove(p.list->offsets + coupled, p.list->offsets + p.first_single,
            singles * sizeof(uint32_t));
    memmove(p.weights + coupled * PANEL_STEP_BYTES, p.weights + p.first_single * PANEL_STEP_BYTES,
            singles * PANEL_STEP_BYTES);
    p.list->count = coupled + singles;
}

/* ---- Multiplying ---- */

/* Keeps the compiler from regrouping the additions, which would take more registers. */
INLINE words settled(words x) {
    __asm__("" : "+x"(x));
    return x;
}

INLINE void sum_rows(byte_tile *t, size_t rows) {
    const step_list *list = t->b;
    const uint32_t *b = (const uint32_t *)((const char *)list + list_bytes(t->steps));
    const uint32_t *offset = list->offsets;
    const size_t next_b_step = 2 * t->next_b_step;
    uintptr_t next_b = t->next_b;

    const uint8_t *a[BYTE_TILE_ROWS];
    words sums[BYTE_TILE_ROWS][TILE_VECTORS];
    FOR_EACH_WORDS (r, rows, v, TILE_VECTORS) {
        a[r] = t->a + r * t->a_stride;
        sums[r][v] = (words){0};
    }

    for (; offset < list->offsets + list->coupled_count; offset += 2, b += 2 * TILE_COLUMNS) {
        FOR_EACH_WORDS (r, rows, v, TILE_VECTORS) {
            const uint32_t *weights = b + v * LANES;
            halves first = pair_sums(splat_word(a[r] + offset[0]), load_words(weights, LANES));
            halves second =
                pair_sums(splat_word(a[r] + offset[1]), load_words(weights + TILE_COLUMNS, LANES));
            sums[r][v] = settled(sums[r][v] + widened(first + second));
        }
        prefetch_to_l2(next_b);
        next_b += next_b_step;
    }

    for (; offset < list->offsets + list->count; offset++, b += TILE_COLUMNS) {
        FOR_EACH_WORDS (r, rows, v, TILE_VECTORS) {
            halves lone = pair_sums(splat_word(a[r] + *offset), load_words(b + v * LANES, LANES));
            sums[r][v] = settled(sums[r][v] + widened(lone));
        }
        prefetch_to_l2(next_b);
        next_b += next_b_step / 2;
    }

    t->next_b = next_b;
    FOR_EACH_WORDS (r, rows, v, TILE_VECTORS)
        t->sums[r][v] = sums[r][v];
}

#endif
