/* Guessing which flag or command a mistyped word was meant to be. */
#ifndef LEAT_CLI_GUESS_H
#define LEAT_CLI_GUESS_H

#include <stddef.h>

/* Set `word` and `length`, and zero the rest. */
typedef struct word_guess {
    const char *word;
    size_t length;
    const char *nearest; /* borrowed; NULL while no name is close */
    size_t distance;
} word_guess;

/* Dashes at the front do not count, and a name that starts with the word is close. */
void guess_consider(word_guess *guess, const char *name);

#endif
