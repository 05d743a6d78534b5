#include "jobs/report/display.h"

#include "base/alloc.h"
#include "base/text.h"
#include "graph/formats/common/json.h"
#include "jobs/files/kinds.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_SECONDS 0.1
#define LINE_SECONDS 10.0

/* In a shorter job, opening and flushing the files outweigh the rest. */
#define LEAST_JUDGED_SECONDS 0.5

/* Longer times are guesses from almost nothing. */
#define MOST_SHOWN_SECONDS 1e8

#define ERASE_REST_OF_LINE "\033[K"

enum {
    BAR_CELLS = 20,
    USUAL_COLUMNS = 80,
    MOST_SHOWN_NAMES = 8, /* of a list; the manifest has them all */
    MOST_SHOWN_TABLES = 3,
    LINE_BYTES = 2 * PATH_MAX + 2 * sizeof(leat_phrase),
    SECONDS_PER_MINUTE = 60,
    SECONDS_PER_HOUR = 3600,
};

/* ---- Phrases ---- */

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static bool is_standard_output(const char *output) {
    return strcmp(output, LEAT_STANDARD_STREAM) == 0;
}

static const char *output_name(const char *output) {
    return is_standard_output(output) ? "standard output" : output;
}

static double records_per_second(const leat_job_summary *summary) {
    size_t count = summary->record_count - summary->resumed_count;
    return summary->seconds > 0 ? (double)count / summary->seconds : 0;
}

static leat_phrase clock_time(double seconds) {
    leat_phrase text = {0};
    int whole = (int)ceil(fmin(seconds, MOST_SHOWN_SECONDS));
    if (whole >= SECONDS_PER_HOUR)
        leat_phrase_append(&text, "%d:%02d", whole / SECONDS_PER_HOUR,
                           whole % SECONDS_PER_HOUR / SECONDS_PER_MINUTE);
    else
        leat_phrase_append(&text, "%d", whole / SECONDS_PER_MINUTE);
    leat_phrase_append(&text, ":%02d", whole % SECONDS_PER_MINUTE);
    return text;
}

/* Such as "42% 8400 records, 512.3 records/s, 0:23 left". */
static leat_phrase describe_progress(const leat_job_summary *so_far) {
    leat_phrase text = {0};
    if (so_far->share_done >= 0)
        leat_phrase_append(&text, "%.0f%% ", floor(100 * so_far->share_done));
    leat_phrase_append(&text, "%zu record%s", so_far->record_count, plural(so_far->record_count));
    if (so_far->failed_count > 0)
        leat_phrase_append(&text, " (%zu failed)", so_far->failed_count);
    leat_phrase_append(&text, ", %.1f records/s", records_per_second(so_far));

    double gained = so_far->share_done - fmax(so_far->share_resumed, 0);
    if (gained > 0)
        leat_phrase_append(
            &text, ", %s left",
            clock_time(so_far->seconds * fmax(1 - so_far->share_done, 0) / gained).chars);
    return text;
}

LEAT_PRINTF(2, 3) static void show(const leat_display *display, const char *format, ...) {
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    display->options->display(display->options->display_context, text);
}

/* ---- While the job runs ---- */

static int terminal_columns(void) {
    struct winsize size;
    bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return is_known ? size.ws_col : USUAL_COLUMNS;
}

/* A line that wrapped could not be drawn over, so a narrow terminal loses the bar, then the end. */
static void draw_bar(const leat_display *display, const leat_job_summary *so_far) {
    leat_phrase figures = describe_progress(so_far), line = {0};
    int room = terminal_columns() - 1;
    if (so_far->share_done >= 0 &&
        (int)(BAR_CELLS + strlen("[] ") + strlen(figures.chars)) <= room) {
        char cells[BAR_CELLS + 1] = {0};
        memset(cells, '-', BAR_CELLS);
        memset(cells, '#', (size_t)(fmin(so_far->share_done, 1) * BAR_CELLS));
        leat_phrase_append(&line, "[%s] ", cells);
    }
    show(display, "\r%s%.*s" ERASE_REST_OF_LINE, line.chars, room, figures.chars);
}

void leat_display_init(leat_display *display, const leat_job_options *options) {
    *display = (leat_display){options, .next_seconds = INFINITY};
    if (!options->display || options->quiet)
        return;

    bool is_terminal = isatty(STDERR_FILENO);
    if (is_terminal && is_standard_output(options->output) && isatty(STDOUT_FILENO))
        return; /* the records go there */

    const char *kind = getenv("TERM");
    display->is_bar = is_terminal && !(kind && strcmp(kind, "dumb") == 0);
    display->next_seconds = display->is_bar ? 0 : LINE_SECONDS;
}

void leat_display_progress(leat_display *display, const leat_job_summary *so_far) {
    if (so_far->seconds < display->next_seconds)
        return;

    display->next_seconds = so_far->seconds + (display->is_bar ? BAR_SECONDS : LINE_SECONDS);
    display->is_drawn = display->is_bar;
    if (display->is_bar)
        draw_bar(display, so_far);
    else
        show(display, "%s: %s\n", output_name(display->options->output),
             describe_progress(so_far).chars);
}

void leat_display_clear(const leat_display *display) {
    if (display->is_drawn)
        show(display, "\r" ERASE_REST_OF_LINE);
}

/* ---- At its end ---- */

static const char *other_maker(const leat_job_summary *summary) {
    if (summary->mixes_builds)
        return summary->mixes_instruction_sets ? ", from another build and instruction set"
                                               : ", from another build";
    return summary->mixes_instruction_sets ? ", from another instruction set" : "";
}

static leat_phrase describe_job(const leat_job_summary *summary, bool has_encoder,
                                size_t worker_count) {
    leat_phrase text = {0};
    leat_phrase_append(&text, "%zu record%s", summary->record_count, plural(summary->record_count));
    if (summary->resumed_count > 0)
        leat_phrase_append(&text, " (%zu resumed%s)", summary->resumed_count, other_maker(summary));
    leat_phrase_append(&text, " in %.3f s on %zu worker%s, %.1f records/s", summary->seconds,
                       worker_count, plural(worker_count), records_per_second(summary));

    if (summary->seconds >= LEAST_JUDGED_SECONDS && summary->limit != LEAT_LIMITED_BY_COMPUTING)
        leat_phrase_append(&text, "; %s, not computing, was the limit",
                           summary->limit == LEAT_LIMITED_BY_INPUT ? "reading the input"
                                                                   : "writing the output");
    if (summary->incomplete_count > 0)
        leat_phrase_append(&text, "; %zu had %s", summary->incomplete_count,
                           has_encoder ? "a blank text" : "a missing value");
    if (summary->cut_count > 0)
        leat_phrase_append(&text, "; %zu had a text that was too long, and was cut",
                           summary->cut_count);
    if (summary->failed_count > 0)
        leat_phrase_append(&text, "; %zu failed", summary->failed_count);
    return text;
}

static void append_name(leat_text *line, const char *name) {
    leat_text_append(line, "\"");
    leat_text_escape(line, name, LEAT_DIALECT_LINE);
    leat_text_append(line, "\"");
}

/* Of names or numbers. A long one loses its middle. */
static void append_list(leat_text *line, const char *start, const cJSON *list) {
    int count = cJSON_GetArraySize(list), index = 0;
    for (const cJSON *item = list->child; item; item = item->next, index++) {
        if (index >= MOST_SHOWN_NAMES - 1 && item->next)
            continue;
        bool follows_gap = index >= MOST_SHOWN_NAMES;
        leat_text_append(line, "%s%s", index == 0 ? start : ", ", follows_gap ? "..., " : "");
        if (cJSON_IsString(item))
            append_name(line, item->valuestring);
        else
            leat_text_append(line, "%.0f", item->valuedouble);
    }
    if (count > MOST_SHOWN_NAMES)
        leat_text_append(line, " (%d in all)", count);
}

/* JSON whose keys are just the inputs' names leaves nothing to explain. */
static bool is_obvious(const cJSON *table) {
    const cJSON *input;
    cJSON_ArrayForEach(input, leat_json_member(table, "inputs")) {
        const cJSON *first = leat_json_member(input, "columns")->child;
        if (first->next || !cJSON_Compare(first, leat_json_member(input, "name"), true))
            return false;
    }
    return cJSON_IsNull(leat_json_member(table, "header")) &&
           !leat_json_member(table, "left_out")->child;
}

/* Such as `"a.csv" has a header; input "x" takes "a", "b"; kept "id"; left out "name"`. */
static void append_table(leat_text *line, const cJSON *table) {
    const cJSON *header = leat_json_member(table, "header"), *input;
    append_name(line, leat_json_member(table, "path")->valuestring);
    leat_text_append(line, " has %s",
                     cJSON_IsNull(header)   ? "named columns"
                     : cJSON_IsTrue(header) ? "a header"
                                            : "no header");
    cJSON_ArrayForEach(input, leat_json_member(table, "inputs")) {
        leat_text_append(line, "; input ");
        append_name(line, leat_json_member(input, "name")->valuestring);
        append_list(line, cJSON_IsFalse(header) ? " takes columns " : " takes ",
                    leat_json_member(input, "columns"));
    }
    append_list(line, "; kept ", leat_json_member(table, "kept"));
    append_list(line, "; left out ", leat_json_member(table, "left_out"));
    leat_text_append(line, "\n");
}

static void show_findings(const leat_display *display, const cJSON *findings,
                          size_t guarded_count) {
    const cJSON *tables = leat_json_member(findings, "tables"), *table = tables->child;
    const cJSON *passed = leat_json_member(findings, "passed_over");
    leat_text lines = {0};
    for (int i = 0; table && i < MOST_SHOWN_TABLES; i++, table = table->next)
        if (!is_obvious(table))
            append_table(&lines, table);
    if (table)
        leat_text_append(&lines, "Other sets of columns: %d, which a manifest lists\n",
                         cJSON_GetArraySize(tables) - MOST_SHOWN_TABLES);

    append_list(&lines, "Passed over ", passed);
    if (passed->child)
        leat_text_append(&lines, "\n");
    if (guarded_count > 0)
        leat_text_append(&lines,
                         "%zu cell%s got an apostrophe in front, so that no spreadsheet runs a "
                         "formula; .jsonl keeps text as it is\n",
                         guarded_count, plural(guarded_count));

    if (lines.length > 0 && !lines.failed)
        display->options->display(display->options->display_context, lines.chars);
    leat_free(lines.chars);
}

void leat_display_summary(const leat_display *display, const leat_job_summary *summary,
                          const cJSON *findings, size_t worker_count) {
    if (!display->options->display || (display->options->quiet && summary->failed_count == 0))
        return;

    if (!display->options->quiet)
        show_findings(display, findings, summary->guarded_count);

    const char *output = display->options->output;
    leat_phrase text = describe_job(summary, display->options->encoder != NULL, worker_count);
    if (summary->failed_count > 0 && leat_writes_file(display->options))
        show(display, "%s: %s, listed in %s" LEAT_FAILURES_SUFFIX "\n", output, text.chars, output);
    else
        show(display, "%s: %s\n", output_name(output), text.chars);
}

const char *leat_job_advice(const leat_job_summary *summary) {
    static const char *const advice[] = {
        [LEAT_OBSTACLE_OTHER] = "the next run goes on from the checkpoint",
        [LEAT_OBSTACLE_BAD_RECORD] =
            "mend it or give the option \"keep_going\", to go on from the checkpoint",
        [LEAT_OBSTACLE_TOO_MANY_FAILURES] =
            "raise the option \"max_failures\", to go on from the checkpoint",
        [LEAT_OBSTACLE_CHECKPOINT] = NULL,
    };
    return summary->has_checkpoint ? advice[summary->obstacle] : NULL;
}
