/* Describing a model. The facts are gathered once, as JSON, and the text is written from that. */
#ifndef LEAT_GRAPH_REPORT_REPORT_H
#define LEAT_GRAPH_REPORT_REPORT_H

#include "graph/model/model.h"

#include <cJSON.h>

/* How a batch would run. */
typedef struct leat_slice_report {
    const leat_slice *first; /* which is as large as any */
    size_t slice_count, frame_count;
} leat_slice_report;

/* `program` is NULL if the model waits for its inputs' types, and `slices` for no plan. */
leat_status leat_report_write(const leat_model *model, leat_program *program,
                              const leat_slice_report *slices, leat_report_format format,
                              char **string, leat_error *error);

/* Free `*facts` with cJSON_Delete, whether or not this succeeds. */
leat_status leat_report_facts(const leat_model *model, leat_program *program,
                              const leat_slice_report *slices, cJSON **facts, leat_error *error);

void leat_report_text(const leat_model *model, const leat_program *program, const cJSON *facts,
                      leat_text *text);
void leat_report_dot(const leat_program *program, leat_text *text);

/* The operator with what was fused into it, such as "Dense + bias + gelu". */
leat_phrase leat_step_phrase(const leat_program *program, const leat_step *step);

#endif
