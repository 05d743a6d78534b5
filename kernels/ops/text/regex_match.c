#include "kernels/ops/text/letters.h"
#include "kernels/ops/text/regex.h"

#include <string.h>

typedef struct leat_instruction instruction;

enum {
    PLACES = LEAT_REGEX_CAPACITY + 1
};

/* A thread is a place in the program that the string so far can lead to. */
typedef struct matcher {
    const leat_regex *regex;
    uint32_t before, after; /* the characters on either side; 0 at the string's ends */
    size_t time;            /* counts them, from 1 */

    size_t reached_at[PLACES];
    int32_t threads[PLACES], pending[PLACES];
    size_t thread_count, pending_count;
} matcher;

size_t leat_regex_scratch_bytes(void) {
    return sizeof(matcher);
}

static bool is_word(uint32_t character) {
    uint32_t lower = character | ' ';
    return (lower >= 'a' && lower <= 'z') || (character >= '0' && character <= '9') ||
           character == '_';
}

static bool holds(const matcher *state, int32_t letter) {
    if (letter == 'b' || letter == 'B')
        return (is_word(state->before) != is_word(state->after)) == (letter == 'b');
    uint32_t beside = letter == 'A' || letter == '^' ? state->before : state->after;
    return beside == 0 || (beside == '\n' && (letter == '^' || letter == '$'));
}

static bool in_ranges(const instruction *set, uint32_t character) {
    for (const instruction *range = set + 1; range <= set + set->a; range++)
        if ((int32_t)character >= range->a && (int32_t)character <= range->b)
            return true;
    return false;
}

static bool takes(const instruction *set, uint32_t character) {
    bool is_in = in_ranges(set, character) ||
                 (set->ignores_case && (in_ranges(set, leat_change_case(character, true)) ||
                                        in_ranges(set, leat_change_case(character, false))));
    return is_in != (set->b != 0);
}

static void reach(matcher *state, int32_t place) {
    if (state->reached_at[place] != state->time)
        state->pending[state->pending_count++] = place;
    state->reached_at[place] = state->time;
}

/* Follows what is pending to the instructions that take a character. */
static void spread(matcher *state) {
    state->thread_count = 0;
    while (state->pending_count > 0) {
        int32_t place = state->pending[--state->pending_count];
        if (place == state->regex->length)
            continue;

        const instruction *at = &state->regex->program[place];
        if (at->code == LEAT_REGEX_SET) {
            state->threads[state->thread_count++] = place;
        } else if (at->code == LEAT_REGEX_FORK) {
            reach(state, place + at->a);
            reach(state, place + at->b);
        } else if (holds(state, at->a)) {
            reach(state, place + 1);
        }
    }
}

bool leat_regex_matches(const leat_regex *regex, const char *string, void *scratch) {
    matcher *state = scratch;
    memset(state->reached_at, 0, (size_t)(regex->length + 1) * sizeof *state->reached_at);
    state->regex = regex;
    state->time = 1;
    state->pending_count = state->after = 0;

    for (reach(state, 0); state->pending_count > 0;) {
        state->before = state->after;
        state->after = leat_take_character(&string);
        spread(state);
        if (state->after == 0)
            return state->reached_at[regex->length] == state->time;

        state->time++;
        for (size_t i = 0; i < state->thread_count; i++) {
            const instruction *set = &regex->program[state->threads[i]];
            if (takes(set, state->after))
                reach(state, state->threads[i] + 1 + set->a);
        }
    }
    return false;
}
