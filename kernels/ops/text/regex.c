/* It uses PCRE2's library for 32-bit characters, whose compiled patterns may pass 64 KiB; and not
 * its JIT compiler, which has memory and a lock of its own. */
#include "kernels/ops/text/regex.h"

#include "base/alloc.h"
#include "base/stack.h"
#include "kernels/ops/text/letters.h"
#include "kernels/ops/text/pattern.h"
#include "kernels/tuning.h"

#include <leat/sched.h>

#define PCRE2_CODE_UNIT_WIDTH 32
#include <pcre2.h>
#include <stdalign.h>
#include <string.h>

enum {
    /* A step is about the work of taking one character in one way. */
    STEPS_PER_STRING = 1 << 25,
    STEPS_PER_CHARACTER = 256,
    STEPS_PER_CHECK = 1 << 12,
    COMPARISONS_PER_STEP = 8,

    STACK_RESERVE_BYTES = 16 << 10,
    STACK_BYTES_PER_COPY = 96,
    SPARE_BYTES = 1024,
    STATES_PER_ITEM = 12,
    INTS_PER_STATE = 2 * 3 /* there is a list for this character, and one for the next */
};

static void free_nothing(void *memory, void *owner) {
    (void)memory;
    (void)owner;
}

/* ---- Compiling ---- */

static void *alloc_with_params(size_t size_bytes, void *config) {
    return leat_config_alloc(config, 1, size_bytes);
}

/* PCRE2 recurses for each level of groups, and asks this. It does so again, unasked, for each
 * optional copy of a repeated group. */
static int is_stack_low(uint32_t depth, void *pattern) {
    size_t copies = leat_min_size(((const leat_pattern *)pattern)->size / 2, LEAT_MOST_REPEATS);
    leat_stack stack = leat_thread_stack();
    (void)depth;
    return stack.size_bytes > 0 && leat_stack_position() - stack.lowest <
                                       STACK_RESERVE_BYTES + copies * STACK_BYTES_PER_COPY;
}

static leat_status report_compiling(int code, leat_error *error) {
    PCRE2_UCHAR wide[sizeof(leat_phrase)] = {0};
    if (code == PCRE2_ERROR_HEAP_FAILED)
        return leat_out_of_memory(error);

    if (code == PCRE2_ERROR_PARENTHESES_STACK_CHECK)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "the pattern is too large for this thread's stack");

    leat_phrase message = {0};
    pcre2_get_error_message(code, wide, LEAT_COUNT_OF(wide));
    for (size_t i = 0; wide[i]; i++)
        message.chars[i] = (char)wide[i];
    return LEAT_FAIL(error, LEAT_MALFORMED, "the pattern is not valid: %s", message.chars);
}

static leat_status compile(leat_config *config, const leat_pattern *pattern, leat_regex *regex) {
    size_t length = pattern->text.length;
    PCRE2_UCHAR *wide = leat_config_alloc(config, length, sizeof *wide);
    pcre2_general_context *memory =
        pcre2_general_context_create(alloc_with_params, free_nothing, config);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    if (!wide || !context)
        return leat_out_of_memory(config->error);

    for (size_t i = 0; i < length; i++)
        wide[i] = (uint8_t)pattern->text.chars[i];
    pcre2_set_compile_recursion_guard(context, is_stack_low, (void *)pattern);
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);

    int code;
    size_t offset;
    uint32_t options = PCRE2_UTF | PCRE2_MULTILINE | PCRE2_ALT_CIRCUMFLEX | PCRE2_NO_AUTO_POSSESS;
    *regex =
        (leat_regex){pcre2_compile(wide, length, options, &code, &offset, context), pattern->size};
    return regex->code ? LEAT_OK : report_compiling(code, config->error);
}

leat_status leat_regex_compile(leat_config *config, const char *source, leat_regex *regex) {
    leat_pattern pattern = {0};
    leat_status status = leat_translate_pattern(source, &pattern, config->error);
    if (status == LEAT_OK)
        status = compile(config, &pattern, regex);
    leat_free(pattern.text.chars);
    return status;
}

/* ---- Matching ---- */

static size_t state_ints(size_t pattern_size) {
    return (pattern_size + 2) * STATES_PER_ITEM * INTS_PER_STATE;
}

size_t leat_matcher_scratch_bytes(size_t pattern_size) {
    return SPARE_BYTES + LEAT_SCRATCH_CHARACTERS * sizeof(uint32_t) +
           state_ints(pattern_size) * sizeof(int);
}

static bool is_stopped(void) {
    const leat_task *task = leat_current_task();
    return task && leat_task_should_stop(task);
}

static leat_status report_stop(const leat_matcher *matcher) {
    return LEAT_FAIL(matcher->work->error, LEAT_CANCELLED, "the run was stopped");
}

static void *alloc_spare(size_t size_bytes, void *owner) {
    leat_matcher *matcher = owner;
    char *start = matcher->spare, *end = (char *)matcher->work->scratch + SPARE_BYTES;
    size_bytes = leat_round_up(size_bytes, alignof(max_align_t));
    if (size_bytes > (size_t)(end - start))
        return NULL;
    matcher->spare += size_bytes;
    return start;
}

/* PCRE2 compares each state with the others at its place, so a crowd of them costs more. */
static int count_steps(pcre2_callout_block *callout, void *owner) {
    leat_matcher *matcher = owner;
    matcher->crowd = callout->current_position == matcher->place ? matcher->crowd + 1 : 0;
    matcher->place = callout->current_position;
    matcher->steps += 1 + callout->callout_number + matcher->crowd / COMPARISONS_PER_STEP;
    if (matcher->steps < matcher->next_check)
        return 0;

    matcher->next_check = matcher->steps + STEPS_PER_CHECK;
    return is_stopped()                           ? PCRE2_ERROR_CALLOUT
           : matcher->steps > matcher->most_steps ? PCRE2_ERROR_MATCHLIMIT
                                                  : 0;
}

void leat_matcher_init(leat_matcher *matcher, size_t pattern_size, const leat_work *work) {
    uint32_t *characters = (uint32_t *)work->scratch + SPARE_BYTES / sizeof *characters;
    *matcher = (leat_matcher){
        work,
        {characters, LEAT_SCRATCH_CHARACTERS, sizeof *characters},
        .spare = work->scratch,
        .states = (int *)(characters + LEAT_SCRATCH_CHARACTERS),
        .state_ints = state_ints(pattern_size),
    };

    pcre2_general_context *memory =
        pcre2_general_context_create(alloc_spare, free_nothing, matcher);
    matcher->found = pcre2_match_data_create(1, memory);
    matcher->context = pcre2_match_context_create(memory);
    pcre2_set_callout(matcher->context, count_steps, matcher);
    pcre2_set_match_limit(matcher->context, UINT32_MAX); /* here it counts only starting places */
}

leat_status leat_matcher_read(leat_matcher *matcher, const char *string) {
    LEAT_TRY(leat_text_buffer_fit(&matcher->characters, strlen(string), matcher->work));
    uint32_t *characters = matcher->characters.items;
    size_t length = 0;
    while (*string)
        characters[length++] = leat_take_character(&string);

    matcher->length = length;
    matcher->steps = matcher->place = matcher->crowd = 0;
    matcher->next_check = STEPS_PER_CHECK;
    return is_stopped() ? report_stop(matcher) : LEAT_OK;
}

static leat_status match_within(leat_matcher *matcher, const leat_regex *regex, leat_span within,
                                size_t from, uint32_t options, leat_span *match) {
    const uint32_t *subject = (const uint32_t *)matcher->characters.items + within.begin;
    int result = pcre2_dfa_match(regex->code, subject, within.end - within.begin,
                                 from - within.begin, options | PCRE2_NO_UTF_CHECK, matcher->found,
                                 matcher->context, matcher->states, matcher->state_ints);
    *match = (leat_span){SIZE_MAX, SIZE_MAX};
    if (result >= 0) {
        const size_t *ends = pcre2_get_ovector_pointer(matcher->found);
        *match = (leat_span){within.begin + ends[0], within.begin + ends[1]};
    }
    if (result >= PCRE2_ERROR_NOMATCH)
        return LEAT_OK;

    if (result == PCRE2_ERROR_CALLOUT)
        return report_stop(matcher);
    if (result == PCRE2_ERROR_MATCHLIMIT)
        return LEAT_REFUSE(matcher->work,
                           "searching a string of %zu characters is past the limit of %zu steps",
                           matcher->length, matcher->most_steps);
    return LEAT_REFUSE(matcher->work, "matching failed with PCRE2's error %d", result);
}

leat_status leat_matcher_matches_all(leat_matcher *matcher, const leat_regex *regex,
                                     bool *matches) {
    leat_span all = {0, matcher->length}, match;
    matcher->most_steps = SIZE_MAX;
    LEAT_TRY(match_within(matcher, regex, all, 0, PCRE2_ANCHORED, &match));
    *matches = match.end == all.end;
    return LEAT_OK;
}

leat_status leat_matcher_search(leat_matcher *matcher, const leat_regex *regex, leat_span within,
                                size_t from, leat_span *match) {
    matcher->most_steps = STEPS_PER_STRING + STEPS_PER_CHARACTER * matcher->length;
    return match_within(matcher, regex, within, from, 0, match);
}
