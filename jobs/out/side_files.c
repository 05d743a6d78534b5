#include "jobs/out/side_files.h"

#include "jobs/out/text_sink.h"
#include "jobs/tuning.h"

#include <stdio.h>
#include <unistd.h>

typedef leat_status writer_fn(leat_sink *sink, const leat_feed *feed, leat_spool *file,
                              leat_error *error);

/* The spool stays where it is, so that the checkpoint holds until the output has its name. */
static leat_status write_failures(leat_sink *sink, const leat_feed *feed, leat_spool *file,
                                  leat_error *error) {
    (void)feed;
    return leat_sink_copy(sink, file, &sink->staging.spools[LEAT_FAILURES_SPOOL], 0, error);
}

static leat_status write_paths(leat_sink *sink, const leat_feed *feed, leat_spool *file,
                               leat_error *error) {
    leat_text *lines = &sink->scratch;
    for (size_t record = feed->first; record < feed->next;) {
        leat_text_reset(lines);
        for (; record < feed->next && lines->length < LEAT_COPIED_BLOCK_BYTES; record++) {
            leat_text_append(lines, "{\"record\":%zu,\"" LEAT_PATH_COLUMN "\":", record);
            leat_put_json_string(lines, feed->sources.members.items[record], "}\n");
        }
        if (lines->failed)
            return leat_out_of_memory(error);
        LEAT_TRY(leat_spool_append(file, lines->chars, lines->length, error));
    }
    return LEAT_OK;
}

/* Without `write` there is to be no such file. It quotes the input, so none may read it who may not
 * read the output. */
static leat_status publish(leat_sink *sink, const leat_feed *feed, const leat_path *path,
                           const char *suffix, writer_fn *write, leat_error *error) {
    char name[PATH_MAX + NAME_MAX];
    snprintf(name, sizeof name, "%s%s", sink->options->output, suffix);
    if (!write) {
        unlink(name);
        return LEAT_OK;
    }

    leat_draft draft;
    leat_spool file = {0};
    const leat_draft *output = &sink->staging.output;
    LEAT_TRY(
        leat_draft_init_like(&draft, name, output->replaces ? output->target : path->chars, error));
    leat_status status = leat_file_create(draft.path, &file.file, error);
    if (status == LEAT_OK)
        status = write(sink, feed, &file, error);
    if (status == LEAT_OK)
        status = leat_draft_commit(&draft, error);
    leat_file_close(file.file);
    leat_draft_deinit(&draft);
    return status;
}

leat_status leat_publish_side_files(leat_sink *sink, const leat_feed *feed, const leat_path *path,
                                    leat_error *error) {
    if (leat_lists_paths(sink->options))
        LEAT_TRY(publish(sink, feed, path, LEAT_PATHS_SUFFIX,
                         feed->sources.members.count > 0 ? write_paths : NULL, error));
    return publish(sink, feed, path, LEAT_FAILURES_SUFFIX,
                   sink->failed_count > 0 ? write_failures : NULL, error);
}
