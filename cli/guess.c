#include "cli/guess.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_COMPARED = 32,
    LETTERS_PER_SLIP = 4, /* a name may be that many times as long as its slips, and one more */
    SHORTEST_START = 3,
};

static size_t least_of(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. `name` is in lower case. */
static size_t count_slips(const char *word, size_t length, const char *name, size_t name_length) {
    size_t slips[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= length; i++) {
        for (size_t k = 0; k <= name_length; k++) {
            size_t least = i + k;
            if (i > 0 && k > 0)
                least = least_of(least_of(slips[i - 1][k], slips[i][k - 1]) + 1,
                                 slips[i - 1][k - 1] +
                                     (tolower((unsigned char)word[i - 1]) != name[k - 1]));
            if (i > 1 && k > 1 && word[i - 1] == name[k - 2] && word[i - 2] == name[k - 1])
                least = least_of(least, slips[i - 2][k - 2] + 1);
            slips[i][k] = least;
        }
    }
    return slips[length][name_length];
}

void guess_consider(word_guess *guess, const char *name) {
    size_t dash_count = least_of(strspn(guess->word, "-"), guess->length);
    const char *word = guess->word + dash_count, *bare = name + strspn(name, "-");
    size_t length = guess->length - dash_count, bare_length = strlen(bare);
    if (length > LONGEST_COMPARED || bare_length > LONGEST_COMPARED)
        return;

    size_t allowed = 1 + (bare_length - 1) / LETTERS_PER_SLIP;
    size_t distance = count_slips(word, length, bare, bare_length);
    if (length >= SHORTEST_START && strncasecmp(word, bare, length) == 0)
        distance = least_of(distance, 1);

    if (distance <= allowed && (!guess->nearest || distance < guess->distance)) {
        guess->nearest = name;
        guess->distance = distance;
    }
}
