/* Weights for any small config, in the current folder. */
#ifndef LEAT_TESTS_RELIABILITY_CHECKPOINT_WRITER_H
#define LEAT_TESTS_RELIABILITY_CHECKPOINT_WRITER_H

#include <leat/tensor.h>

#define CHECKPOINT_CONFIG "config.json"
#define CHECKPOINT_WEIGHTS "model.safetensors"
#define CHECKPOINT_INDEX "model.safetensors.index.json"

/* Reads the config again and again, and each time adds to `path` the weight that is said to be
 * missing. It gives any other refusal; or that one, once the weights are many or large. */
leat_status checkpoint_write_weights(const char *path, leat_dtype dtype, leat_error *error);

#endif
