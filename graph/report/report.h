/* Describing a model. The facts are gathered once, as JSON, and the text is written from that. */
#ifndef LEAT_GRAPH_REPORT_REPORT_H
#define LEAT_GRAPH_REPORT_REPORT_H

#include "graph/model/model.h"

#include <cJSON.h>

/* `program` is NULL if the model waits for its inputs' types. `inputs` are checked and in order, or
 * NULL for no plan. Free `*facts` with cJSON_Delete, whether or not this succeeds. */
leat_status leat_report_facts(const leat_model *model, leat_program *program, leat_array *inputs,
                              cJSON **facts, leat_error *error);

void leat_report_text(const leat_model *model, const leat_program *program, const cJSON *facts,
                      leat_text *text);
void leat_report_dot(const leat_program *program, leat_text *text);

/* The operator with what was fused into it, such as "Dense + bias + gelu". */
leat_phrase leat_step_phrase(const leat_program *program, const leat_step *step);

#endif
