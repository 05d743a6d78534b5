/* The characters of UTF-8 strings, and their cases. */
#ifndef LEAT_KERNELS_OPS_TEXT_LETTERS_H
#define LEAT_KERNELS_OPS_TEXT_LETTERS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    LEAT_REPLACEMENT_CHARACTER = 0xfffd,
    LEAT_LAST_CHARACTER = 0x10ffff,
    LEAT_LONGEST_CHARACTER = 4 /* in bytes */
};

/* The two below, for what is not ASCII. */
uint32_t leat_take_long_character(const char **string);
char *leat_put_long_character(char *to, uint32_t character);

/* Passes one character; at the end it gives 0, and stays. A stray byte counts as U+FFFD. */
static inline uint32_t leat_take_character(const char **string) {
    uint8_t first = (uint8_t) * *string;
    if (first > INT8_MAX)
        return leat_take_long_character(string);
    *string += first != 0;
    return first;
}

/* Gives the end of what it wrote. */
static inline char *leat_put_character(char *to, uint32_t character) {
    if (character > INT8_MAX)
        return leat_put_long_character(to, character);
    *to = (char)character;
    return to + 1;
}

/* One character for one, whatever the process's locale. */
uint32_t leat_change_case(uint32_t character, bool to_upper);

/* In any script. */
bool leat_is_letter_or_digit(uint32_t character);

#endif
