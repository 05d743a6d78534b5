/* A model for the tests of jobs. */
#ifndef LEAT_TESTS_JOBS_NEGATION_H
#define LEAT_TESTS_JOBS_NEGATION_H

#include <leat/model.h>

/* y = Neg(x), for a float32 x of shape [n], on one worker. It leaves model.onnx in the current
 * folder. */
leat_model *negation_load(void);

#endif
