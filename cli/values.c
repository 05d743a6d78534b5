#include "cli/values.h"

#include "cli/print.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SECONDS = 1000000000
};

/* ---- Words ---- */

leat_status read_word(const char *flag, char *text, void *field, leat_error *error) {
    const char **word = field;
    if (*word)
        return WRONG_USAGE(error, "%s is given twice; expected it once", flag);
    *word = text;
    return LEAT_OK;
}

leat_status read_words(const char *flag, char *text, void *field, leat_error *error) {
    (void)flag;
    word_list *list = field;
    const char **items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (!items)
        return out_of_memory(error);
    list->items = items;
    list->items[list->count++] = text;
    return LEAT_OK;
}

leat_status read_names(const char *flag, char *text, void *field, leat_error *error) {
    if (!text[0] || text[0] == ',' || text[strlen(text) - 1] == ',' || strstr(text, ",,"))
        return WRONG_USAGE(error, "%s is \"%s\"; expected names, such as a,b", flag, text);

    leat_status status = LEAT_OK;
    while (status == LEAT_OK && text)
        status = read_words(flag, strsep(&text, ","), field, error);
    return status;
}

leat_status read_setting(const char *flag, char *text, void *field, leat_error *error) {
    setting_list *list = field;
    char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return WRONG_USAGE(error, "%s is \"%s\"; expected a name, = and a value", flag, text);

    leat_setting *items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (!items)
        return out_of_memory(error);
    *equals = '\0';
    list->items = items;
    list->items[list->count++] = (leat_setting){text, equals + 1};
    return LEAT_OK;
}

leat_status read_pooling(const char *flag, char *text, void *field, leat_error *error) {
    static const char *const names[] = {
        [LEAT_POOLING_MEAN] = "mean",
        [LEAT_POOLING_FIRST] = "first",
        [LEAT_POOLING_LAST] = "last",
        [LEAT_POOLING_MAX] = "max",
    };
    for (leat_pooling each = LEAT_POOLING_MEAN; each <= LEAT_POOLING_MAX; each++) {
        if (strcmp(text, names[each]) == 0) {
            *(leat_pooling *)field = each;
            return LEAT_OK;
        }
    }
    return WRONG_USAGE(error, "%s is \"%s\"; expected mean, first, last or max", flag, text);
}

leat_status read_precision(const char *flag, char *text, void *field, leat_error *error) {
    precision_setting *setting = field;
    *setting = (precision_setting){LEAT_PRECISION_F32, .is_all = strcmp(text, "all") == 0};
    if (setting->is_all)
        return LEAT_OK;

    for (leat_precision each = 0; leat_precision_name(each); each++) {
        if (strcmp(text, leat_precision_name(each)) == 0) {
            setting->one = each;
            return LEAT_OK;
        }
    }
    return WRONG_USAGE(error, "%s is \"%s\"; expected f32, int16, bf16 or int8", flag, text);
}

/* ---- Whole numbers ---- */

/* Digits alone, up to the character `ending`. */
static bool parse_whole(const char *text, char ending, int64_t *number) {
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == ending && !errno;
}

leat_status read_count(const char *flag, char *text, void *field, leat_error *error) {
    int64_t count;
    if (!parse_whole(text, '\0', &count) || count < 1)
        return WRONG_USAGE(error, "%s is \"%s\"; expected a whole number, 1 or more", flag, text);
    *(size_t *)field = (size_t)count;
    return LEAT_OK;
}

leat_status read_threads(const char *flag, char *text, void *field, leat_error *error) {
    if (read_count(flag, text, field, NULL) == LEAT_OK && *(size_t *)field <= LEAT_MAX_THREADS)
        return LEAT_OK;
    return WRONG_USAGE(error, "%s is \"%s\"; expected a whole number from 1 to %d", flag, text,
                       LEAT_MAX_THREADS);
}

leat_status read_size(const char *flag, char *text, void *field, leat_error *error) {
    return leat_job_parse_size(flag, text, field, error);
}

leat_status read_dim(const char *flag, char *text, void *field, leat_error *error) {
    dim_list *dims = field;
    char *equals = strrchr(text, '=');
    int64_t size;
    if (!equals || equals == text || !parse_whole(equals + 1, '\0', &size))
        return WRONG_USAGE(error, "%s is \"%s\"; expected NAME=SIZE, such as batch=64", flag, text);
    if (dims->count == MOST_DIM_SETTINGS)
        return WRONG_USAGE(error, "%s is given more than %d times", flag, MOST_DIM_SETTINGS);

    *equals = '\0';
    dims->items[dims->count++] = (dim_setting){text, size};
    return LEAT_OK;
}

leat_status read_shard(const char *flag, char *text, void *field, leat_error *error) {
    const char *slash = strchr(text, '/');
    int64_t index, count;
    if (!slash || !parse_whole(text, '/', &index) || !parse_whole(slash + 1, '\0', &count) ||
        index >= count)
        return WRONG_USAGE(error, "%s is \"%s\"; expected I/N with I from 0 to N - 1, such as 0/4",
                           flag, text);
    *(shard_setting *)field = (shard_setting){(size_t)index, (size_t)count};
    return LEAT_OK;
}

/* ---- Other numbers ---- */

leat_status read_duration(const char *flag, char *text, void *field, leat_error *error) {
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= MOST_SECONDS))
        return WRONG_USAGE(error, "%s is \"%s\"; expected a number of seconds from 0 to %d", flag,
                           text, MOST_SECONDS);
    *(double *)field = seconds;
    return LEAT_OK;
}

leat_status read_interval(const char *flag, char *text, void *field, leat_error *error) {
    if (read_duration(flag, text, field, NULL) == LEAT_OK && *(double *)field > 0)
        return LEAT_OK;
    return WRONG_USAGE(error, "%s is \"%s\"; expected a number of seconds above 0, up to %d", flag,
                       text, MOST_SECONDS);
}

leat_status read_numbers(const char *flag, char *text, void *field, leat_error *error) {
    number_list *list = field;
    char *next = text;
    for (list->count = 0; list->count < MOST_LISTED_NUMBERS;) {
        char *end;
        float number = strtof(next, &end);
        if (end == next || (*end && *end != ',') || !isfinite(number))
            return WRONG_USAGE(error, "%s is \"%s\"; expected numbers, such as 0.485,0.456,0.406",
                               flag, text);

        list->items[list->count++] = number;
        if (!*end)
            return LEAT_OK;
        next = end + 1;
    }
    return WRONG_USAGE(error, "%s has more than %d numbers", flag, MOST_LISTED_NUMBERS);
}
