#include "base/spelling.h"

#include "base/sizes.h"

#include <string.h>
#include <strings.h>

enum {
    LONGEST_COMPARED = 64,
    LETTERS_PER_SLIP = 4, /* a name may be that many times as long as its slips, and one more */
    SHORTEST_START = 3,   /* of a name, that counts as one slip from all of it */
};

static bool same_letter(char a, char b) {
    return a == b || ((a ^ b) == 'a' - 'A' && (a | ' ') >= 'a' && (a | ' ') <= 'z');
}

/* Insertions, deletions, changes and swaps of neighbours; case is free. */
static size_t count_slips(const char *a, size_t a_length, const char *b, size_t b_length) {
    unsigned char slips[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t k = 0; k <= b_length; k++) {
            size_t least = i + k;
            if (i > 0 && k > 0) {
                least = leat_min_size(slips[i - 1][k], slips[i][k - 1]) + 1;
                least =
                    leat_min_size(least, slips[i - 1][k - 1] + !same_letter(a[i - 1], b[k - 1]));
            }
            if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1])
                least = leat_min_size(least, slips[i - 2][k - 2] + 1);
            slips[i][k] = (unsigned char)least;
        }
    }
    return slips[a_length][b_length];
}

void leat_list_name(leat_phrase *list, const char *name) {
    leat_phrase_append(list, "%s\"%s\"", list->chars[0] ? ", " : "", name);
}

/* Dashes at the front do not count, so a flag is close to the same word without them. */
static void consider(leat_choices *choices, const char *name) {
    const char *given = choices->given + strspn(choices->given, "-");
    const char *bare = name + strspn(name, "-");
    size_t given_length = strlen(given), length = strlen(bare);
    if (given_length > LONGEST_COMPARED || length > LONGEST_COMPARED)
        return;

    size_t distance = count_slips(given, given_length, bare, length);
    if (given_length >= SHORTEST_START && strncasecmp(given, bare, given_length) == 0)
        distance = leat_min_size(distance, 1);
    if (distance <= 1 + length / LETTERS_PER_SLIP && distance < length &&
        (!choices->nearest || distance < choices->distance)) {
        choices->nearest = name;
        choices->distance = distance;
    }
}

void leat_choices_add(leat_choices *choices, const char *name) {
    leat_list_name(&choices->list, name);
    consider(choices, name);
}

leat_phrase leat_choices_phrase(const leat_choices *choices) {
    leat_phrase phrase = {0};
    if (choices->nearest)
        leat_phrase_append(&phrase, "did you mean \"%s\"?", choices->nearest);
    else
        leat_phrase_append(&phrase, "expected %s",
                           choices->list.chars[0] ? choices->list.chars : "none");
    return phrase;
}
