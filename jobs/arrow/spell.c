#include "jobs/arrow/spell.h"

#include "base/alloc.h"
#include "base/sizes.h"
#include "jobs/arrow/metadata.h"
#include "jobs/files/numbers.h"

#include <inttypes.h>
#include <time.h>

enum {
    MOST_DECIMAL_LIMBS = 8,   /* of 32 bits */
    MOST_DECIMAL_DIGITS = 77, /* in those */
    SECONDS_PER_DAY = 24 * 60 * 60,
    FIRST_TM_YEAR = 1900,
    MICROSECOND_PLACES = 6,
    UUID_BYTES = 16,
    UUID_HYPHENS = 1 << 4 | 1 << 6 | 1 << 8 | 1 << 10, /* they come before these bytes */
};

static void put(leat_text *text, const char *string) {
    leat_text_add(text, string, strlen(string));
}

/* ---- Decimals, which are integers in two's complement, with the least limb first ---- */

static void negate(uint32_t *limbs, size_t count) {
    bool carries = true;
    for (size_t i = 0; i < count; i++) {
        limbs[i] = ~limbs[i] + carries;
        carries &= limbs[i] == 0;
    }
}

/* Divides by ten, and drops the limbs that have become 0. */
static char take_digit(uint32_t *limbs, size_t *count) {
    uint64_t rest = 0;
    for (size_t i = *count; i-- > 0;) {
        rest = rest << 32 | limbs[i];
        limbs[i] = (uint32_t)(rest / 10);
        rest %= 10;
    }
    while (*count > 0 && limbs[*count - 1] == 0)
        --*count;
    return (char)('0' + rest);
}

leat_phrase leat_arrow_decimal_phrase(leat_arrow_column column, size_t index) {
    uint32_t limbs[MOST_DECIMAL_LIMBS] = {0};
    size_t count = column.type->width / sizeof *limbs;
    memcpy(limbs, leat_arrow_slot(column, LEAT_ARROW_VALUES, index), column.type->width);
    bool is_negative = limbs[count - 1] >> 31;
    if (is_negative)
        negate(limbs, count);

    int scale = column.type->scale, places = scale > 0 && scale <= MOST_DECIMAL_DIGITS ? scale : 0;
    char digits[MOST_DECIMAL_DIGITS + sizeof "-0."] = {0}, *at = digits + sizeof digits - 1;
    for (int place = 0; count > 0 || place <= places; place++) {
        if (place == places && places > 0)
            *--at = '.';
        *--at = take_digit(limbs, &count);
    }
    if (is_negative)
        *--at = '-';

    leat_phrase phrase;
    stpcpy(phrase.chars, at);
    if (scale != places)
        leat_phrase_append(&phrase, "e%d", -scale);
    return phrase;
}

/* ---- Times ---- */

static int64_t ticks_per_second(int places) {
    return places == 0 ? 1 : 10 * ticks_per_second(places - 1);
}

/* To the microsecond, unless that would lose any of it. */
static void put_fraction(leat_text *text, int64_t ticks, int places) {
    for (; places < MICROSECOND_PLACES; places++)
        ticks *= 10;
    bool is_coarse = places > MICROSECOND_PLACES && ticks % 1000 == 0;
    if (ticks != 0)
        leat_text_append(text, ".%0*" PRId64, is_coarse ? MICROSECOND_PLACES : places,
                         is_coarse ? ticks / 1000 : ticks);
}

static void put_duration(leat_text *text, int64_t ticks, int places) {
    uint64_t magnitude = ticks < 0 ? -(uint64_t)ticks : (uint64_t)ticks;
    uint64_t unit = (uint64_t)ticks_per_second(places);
    leat_text_append(text, "\"%sPT%" PRIu64, ticks < 0 ? "-" : "", magnitude / unit);
    put_fraction(text, (int64_t)(magnitude % unit), places);
    put(text, "S\"");
}

/* One that no calendar reaches stays a number. */
static void put_moment(leat_text *text, const leat_arrow_type *type, int64_t ticks) {
    int64_t unit = ticks_per_second(type->scale), fraction = (ticks % unit + unit) % unit;
    time_t seconds = ticks / unit - (ticks % unit < 0);
    if (type->kind == LEAT_ARROW_DATE && type->scale == 0)
        seconds *= SECONDS_PER_DAY;

    struct tm parts;
    if (!gmtime_r(&seconds, &parts)) {
        leat_text_append(text, "%" PRId64, ticks);
        return;
    }

    put(text, "\"");
    if (type->kind != LEAT_ARROW_TIME)
        leat_text_append(text, "%04" PRId64 "-%02d-%02d%s", (int64_t)parts.tm_year + FIRST_TM_YEAR,
                         parts.tm_mon + 1, parts.tm_mday, type->kind == LEAT_ARROW_DATE ? "" : " ");
    if (type->kind != LEAT_ARROW_DATE) {
        int hour = type->kind == LEAT_ARROW_TIME && seconds == SECONDS_PER_DAY ? 24 : parts.tm_hour;
        leat_text_append(text, "%02d:%02d:%02d", hour, parts.tm_min, parts.tm_sec);
        put_fraction(text, fraction, type->scale);
    }

    bool has_zone = type->kind == LEAT_ARROW_TIMESTAMP && strchr(type->format, ':')[1];
    put(text, has_zone ? "+00:00\"" : "\"");
}

/* ---- Bytes ---- */

/* Bytes that are no text become \xNN. In a binary value a backslash does too, so that no two
 * values are spelt alike. */
static void put_string(leat_text *text, const char *bytes, size_t length, bool is_binary) {
    char *copy = leat_alloc(length + 1, 1);
    text->failed |= !copy;
    if (!copy)
        return;

    put(text, "\"");
    for (char *at = memcpy(copy, bytes, length); at < copy + length; at++) {
        char *end = at;
        while (*end && !(is_binary && (*end == '\\' || (uint8_t)*end < ' ')))
            end++;

        uint8_t stop = (uint8_t)*end;
        *end = '\0';
        leat_text_escape(text, at, LEAT_DIALECT_JSON);
        if ((at = end) < copy + length)
            leat_text_append(text, is_binary ? "\\\\x%02x" : "\\u%04x", stop);
    }
    put(text, "\"");
    leat_free(copy);
}

static void put_bytes(leat_text *text, leat_arrow_column column, size_t index) {
    size_t length;
    const char *bytes = leat_arrow_bytes(column, index, &length);
    if (length != UUID_BYTES || !leat_arrow_is_extension(column.type, "arrow.uuid")) {
        put_string(text, bytes, length, column.type->kind != LEAT_ARROW_STRING);
        return;
    }

    put(text, "\"");
    for (size_t i = 0; i < length; i++)
        leat_text_append(text, "%s%02x", UUID_HYPHENS >> i & 1 ? "-" : "", (uint8_t)bytes[i]);
    put(text, "\"");
}

/* ---- Any value ---- */

static void put_number(leat_text *text, leat_arrow_column column, size_t index) {
    char digits[LEAT_LONGEST_NUMBER];
    leat_arrow_element element = leat_arrow_element_at(column, index);
    const char *end = leat_put_element(digits, column.type->dtype, element.bytes, 0);
    leat_text_add(text, digits, (size_t)(end - digits));
}

static void put_list(leat_text *text, leat_arrow_column column, size_t index) {
    leat_arrow_range items = leat_arrow_items(column, index);
    put(text, "[");
    for (size_t i = items.begin; i < items.end && !text->failed; i++) {
        put(text, i > items.begin ? "," : "");
        leat_arrow_spell(leat_arrow_child(column, 0), i, text);
    }
    put(text, "]");
}

static void put_struct(leat_text *text, leat_arrow_column column, size_t index) {
    put(text, "{");
    for (size_t i = 0; i < column.type->child_count; i++) {
        put(text, i > 0 ? ",\"" : "\"");
        leat_text_escape(text, column.type->children[i].name, LEAT_DIALECT_JSON);
        put(text, "\":");
        leat_arrow_spell(leat_arrow_child(column, i), leat_arrow_place(column, index), text);
    }
    put(text, "}");
}

void leat_arrow_spell(leat_arrow_column column, size_t index, leat_text *text) {
    switch (leat_arrow_find(&column, &index) ? column.type->kind : LEAT_ARROW_NULL) {
    case LEAT_ARROW_BOOL:
        put(text, leat_arrow_bit(column, LEAT_ARROW_VALUES, index) ? "true" : "false");
        break;
    case LEAT_ARROW_NUMBER:
        put_number(text, column, index);
        break;
    case LEAT_ARROW_DECIMAL:
        leat_text_append(text, "\"%s\"", leat_arrow_decimal_phrase(column, index).chars);
        break;
    case LEAT_ARROW_DATE:
    case LEAT_ARROW_TIME:
    case LEAT_ARROW_TIMESTAMP:
        put_moment(text, column.type, leat_arrow_integer(column, LEAT_ARROW_VALUES, index));
        break;
    case LEAT_ARROW_DURATION:
        put_duration(text, leat_arrow_integer(column, LEAT_ARROW_VALUES, index),
                     column.type->scale);
        break;
    case LEAT_ARROW_FIXED_BYTES:
    case LEAT_ARROW_STRING:
    case LEAT_ARROW_BINARY:
        put_bytes(text, column, index);
        break;
    case LEAT_ARROW_LIST:
    case LEAT_ARROW_FIXED_LIST:
        put_list(text, column, index);
        break;
    case LEAT_ARROW_STRUCT:
        put_struct(text, column, index);
        break;
    default:
        put(text, "null");
    }
}
