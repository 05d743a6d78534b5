#include "base/number.h"

#include <float.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* Sets the calling thread's. The C locale needs no memory, so this cannot fail. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous) {
    freelocale(uselocale(previous));
}

bool leat_parse_double(const char *text, double *number) {
    char *end;
    locale_t previous = enter_c_locale();
    *number = strtod(text, &end);
    leave_c_locale(previous);
    return end != text && !*end;
}

leat_phrase leat_float_phrase(float number) {
    leat_phrase phrase;
    int digit_count = 1;
    locale_t previous = enter_c_locale();
    do {
        phrase.chars[0] = '\0';
        leat_phrase_append(&phrase, "%.*g", digit_count, (double)number);
    } while (digit_count++ < FLT_DECIMAL_DIG && (float)strtod(phrase.chars, NULL) != number);
    leave_c_locale(previous);

    if (!strpbrk(phrase.chars, ".en"))
        leat_phrase_append(&phrase, ".0");
    return phrase;
}
