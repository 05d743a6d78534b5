#include "jobs/rows/names.h"

#include "base/sizes.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_LOOSE_NAME = 256 /* a longer one is found only as it is spelt */
};

static char plain_letter(char c) {
    return (char)(c == ' ' || c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Takes off spaces, and the no-break ones that spreadsheets leave. */
static void trim(const char **name, size_t *length) {
    static const char no_break[] = "\xc2\xa0";
    for (size_t before = SIZE_MAX; *length > 0 && *length < before;) {
        before = *length;
        size_t front = *length >= 2 && memcmp(*name, no_break, 2) == 0 ? 2 : leat_is_space(**name);
        *name += front;
        *length -= front;
        if (*length >= 2 && memcmp(*name + *length - 2, no_break, 2) == 0)
            *length -= 2;
        else if (*length > 0)
            *length -= leat_is_space((*name)[*length - 1]);
    }
}

bool leat_names_match(const char *name, size_t length, const char *wanted) {
    size_t wanted_length = strlen(wanted), i = 0;
    trim(&name, &length);
    trim(&wanted, &wanted_length);
    while (length == wanted_length && i < length &&
           plain_letter(name[i]) == plain_letter(wanted[i]))
        i++;
    return length == wanted_length && i == length;
}

const char *leat_plain_name(leat_region *region, const char *name, size_t length) {
    char *plain = leat_region_string(region, name, length);
    for (size_t i = 0; plain && i < length; i++)
        plain[i] = plain_letter(name[i]);
    return plain;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

leat_numbered_name leat_split_name(const char *column) {
    size_t length = strlen(column);
    trim(&column, &length);
    length -= length > 0 && column[length - 1] == ']';
    size_t end = length;
    while (length > 0 && is_digit(column[length - 1]))
        length--;

    size_t number = leat_min_size(strtoull(column + length, NULL, 10), SIZE_MAX - 1);
    return (leat_numbered_name){column, length, length < end ? number : SIZE_MAX};
}

bool leat_is_fraction(leat_numbered_name name) {
    const char *end = name.stem + name.stem_length;
    return name.stem_length >= 2 && end[-1] == '.' && is_digit(end[-2]);
}

size_t leat_name_number(const char *column, const char *name) {
    leat_numbered_name parts = leat_split_name(column);
    bool has_joint = parts.stem_length > 0 && strchr("_.[ -", parts.stem[parts.stem_length - 1]);
    bool matches = leat_names_match(parts.stem, parts.stem_length, name) ||
                   leat_names_match(parts.stem, parts.stem_length - has_joint, name);
    return matches ? parts.number : SIZE_MAX;
}

bool leat_is_no_feature(const char *column) {
    static const char *const names[] = {"id", "index", "label", "target"};
    size_t length = strlen(column);
    trim(&column, &length);
    for (size_t i = 0; i < LEAT_COUNT_OF(names); i++)
        if (leat_names_match(column, length, names[i]))
            return true;
    if (length < strlen("_id"))
        return false;

    /* As in user_id, user.id, userId and UserID, but not in valid or COVID. */
    const char *ending = column + length - strlen("_id");
    bool starts_word = plain_letter(ending[0]) == '_' || ending[0] == '.' ||
                       (ending[0] >= 'a' && ending[0] <= 'z' && ending[1] == 'I');
    return starts_word && plain_letter(ending[1]) == 'i' && plain_letter(ending[2]) == 'd';
}

/* ---- The tables ---- */

/* The same for all names that match. False if it is too long. */
static bool make_plain(const char *name, size_t *length, char plain[LONGEST_LOOSE_NAME]) {
    trim(&name, length);
    for (size_t i = 0; i < *length && i < LONGEST_LOOSE_NAME; i++)
        plain[i] = plain_letter(name[i]);
    return *length <= LONGEST_LOOSE_NAME;
}

static bool enter(leat_names *names, leat_table *table, const char *key, size_t length,
                  size_t column) {
    leat_namesakes *found = leat_table_find(table, key, length);
    if (found) {
        found->second = leat_min_size(found->second, column);
        return true;
    }

    found = leat_region_alloc(&names->region, 1, sizeof *found);
    if (!found)
        return false;
    *found = (leat_namesakes){column, SIZE_MAX};
    return leat_table_put(table, key, length, found);
}

bool leat_names_add(leat_names *names, const char *name, size_t length, size_t column) {
    char plain[LONGEST_LOOSE_NAME];
    if (!enter(names, &names->exact, name, length, column))
        return false;
    if (!make_plain(name, &length, plain))
        return true;
    const char *key = leat_region_string(&names->region, plain, length);
    return key && enter(names, &names->loose, key, length, column);
}

const leat_namesakes *leat_names_find(const leat_names *names, const char *name, size_t length) {
    char plain[LONGEST_LOOSE_NAME];
    const leat_namesakes *found = leat_table_find(&names->exact, name, length);
    return found || !make_plain(name, &length, plain)
               ? found
               : leat_table_find(&names->loose, plain, length);
}

void leat_names_deinit(leat_names *names) {
    leat_table_deinit(&names->exact);
    leat_table_deinit(&names->loose);
    leat_region_deinit(&names->region);
}
