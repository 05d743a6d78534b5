/* The small steps around a model that leat_job_model_options asks for. They are ordinary nodes, so
 * the passes and the rules for records treat them as the model's own. The graph is not sealed, and
 * keeps their failure. */
#ifndef LEAT_GRAPH_EDIT_STEPS_H
#define LEAT_GRAPH_EDIT_STEPS_H

#include <leat/model.h>

/* Makes the image input take uint8, and scales it. */
leat_status leat_add_image_steps(leat_graph *graph, const leat_job_model_options *options);

/* From pooling to top-k after the first output, then float16 for all. */
leat_status leat_add_output_steps(leat_graph *graph, const leat_job_model_options *options);

#endif
