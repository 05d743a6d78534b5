#include "kernels/ops/text/letters.h"

#include <utf8proc.h>

enum {
    SHARP_S = 0xdf
};

uint32_t leat_take_long_character(const char **string) {
    utf8proc_int32_t character;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*string, -1, &character);
    *string += length > 0 ? length : 1;
    return length > 0 ? (uint32_t)character : LEAT_REPLACEMENT_CHARACTER;
}

char *leat_put_long_character(char *to, uint32_t character) {
    return to + utf8proc_encode_char((utf8proc_int32_t)character, (utf8proc_uint8_t *)to);
}

uint32_t leat_change_case(uint32_t character, bool to_upper) {
    if (character == SHARP_S) /* utf8proc gives it a capital, which Unicode's table does not */
        return character;
    return (uint32_t)(to_upper ? utf8proc_toupper : utf8proc_tolower)((utf8proc_int32_t)character);
}

bool leat_is_letter_or_digit(uint32_t character) {
    /* Between these two lie the other letters, the marks that go on letters, and the digits. */
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)character);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL;
}
