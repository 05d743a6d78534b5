/* Changing one field of a protobuf message, and the lengths around it. Changes of mere bytes nearly
 * always break those, and so seldom get past the reader to the passes and the operators. */
#ifndef LEAT_TESTS_FUZZ_MUTATOR_H
#define LEAT_TESTS_FUZZ_MUTATOR_H

#include "graph/formats/common/wire.h"

/* Appends the changed message to `out`. `random` is a state for rand_r. Bytes that are no message
 * are changed as a string or as raw numbers. */
void fuzz_mutate_message(leat_bytes message, unsigned *random, leat_text *out);

/* Gives one value in a JSON object another, or removes it. False if it is no such object. */
bool fuzz_try_mutate_json(leat_bytes text, unsigned *seed, leat_text *changed);

#endif
