/* StringNormalizer, for the table in strings.c; and NormalizeEach, which has the same params, and
 * gives for each string what StringNormalizer would give for that one alone. */
#ifndef LEAT_KERNELS_OPS_TEXT_NORMALIZER_H
#define LEAT_KERNELS_OPS_TEXT_NORMALIZER_H

#include "kernels/op.h"

typedef struct leat_normalizer {
    int action;
    bool is_case_sensitive;
    bool is_ascii;           /* in its locale, only those letters have cases */
    leat_strings stop_words; /* sorted; in lower case, unless case matters */
} leat_normalizer;

leat_status leat_normalizer_configure(leat_config *config);
leat_status leat_normalizer_shape(leat_inference *node);
int leat_normalizer_records(const leat_inference *node, size_t input, int axis);
void leat_normalizer_choose(const leat_call *call, leat_choice *choice);
size_t leat_normalizer_tiles(const leat_call *call, int phase);
leat_status leat_normalizer_run(const leat_call *call, const leat_work *work);

leat_status leat_normalize_each_run(const leat_call *call, const leat_work *work);

#endif
