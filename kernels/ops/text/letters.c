#include "kernels/ops/text/letters.h"

#include "base/error.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

enum {
    TRAIL_BITS = 6,
    TRAIL_MASK = 0x3f,
    TRAIL_MARK = 0x80,
    REPLACEMENT = 0xfffd
};

uint32_t leat_take_long_character(const char **string) {
    uint32_t first = (uint8_t) * (*string)++;
    int trail_count = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    uint32_t character = first & (uint32_t)TRAIL_MASK >> trail_count;
    for (int i = 0; i < trail_count; i++, ++*string) {
        if (((uint8_t) * *string & ~TRAIL_MASK) != TRAIL_MARK)
            return REPLACEMENT;
        character = character << TRAIL_BITS | ((uint8_t) * *string & TRAIL_MASK);
    }
    bool is_valid = character >= TRAIL_MARK && trail_count > 0 && character <= LEAT_LAST_CHARACTER;
    return is_valid ? character : REPLACEMENT;
}

char *leat_put_long_character(char *to, uint32_t character) {
    static const uint8_t lead_marks[] = {0, 0xc0, 0xe0, 0xf0};
    int trail_count = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *to++ = (char)(lead_marks[trail_count] | character >> TRAIL_BITS * trail_count);
    while (trail_count-- > 0)
        *to++ = (char)(TRAIL_MARK | (character >> TRAIL_BITS * trail_count & TRAIL_MASK));
    return to;
}

/* ---- Cases ---- */

static locale_t unicode; /* lasts for good */

static void load_locale(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

leat_status leat_check_cases(leat_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_locale);
    return unicode ? LEAT_OK
                   : LEAT_FAIL(error, LEAT_UNSUPPORTED,
                               "upper and lower case need the locale C.UTF-8, which is missing");
}

uint32_t leat_change_case(uint32_t character, bool to_upper) {
    return to_upper ? towupper_l(character, unicode) : towlower_l(character, unicode);
}

bool leat_is_letter_or_digit(uint32_t character) {
    if (leat_check_cases(NULL) == LEAT_OK)
        return iswalnum_l(character, unicode);
    return character < TRAIL_MARK && iswalnum(character);
}
