/* TfIdfVectorizer, for the table in strings.c; and TextNgrams, which is a Tokenizer and then that,
 * with a row for each string and no padding. */
#ifndef LEAT_KERNELS_OPS_TEXT_NGRAMS_H
#define LEAT_KERNELS_OPS_TEXT_NGRAMS_H

#include "kernels/ops/text/tokenizer.h"

enum {
    LEAT_TF,  /* counts */
    LEAT_IDF, /* the weight of each n-gram that is there, or 1 */
    LEAT_TFIDF
};

typedef struct leat_ngram_params {
    int mode;
    size_t least_length, most_length, most_skip;
    leat_ints starts;  /* in the pool, of the n-grams of each length from 1 */
    leat_ints columns; /* by n-gram */
    leat_floats weights;
    size_t column_count;

    bool has_strings;
    const void *pool; /* strings, or int64 */
    size_t pool_count;
} leat_ngram_params;

leat_status leat_ngrams_configure(leat_config *config);
leat_status leat_ngrams_shape(leat_inference *node);
void leat_ngrams_choose(const leat_call *call, leat_choice *choice);
size_t leat_ngrams_packed_bytes(const leat_call *call);
void leat_ngrams_pack(const leat_call *call, void *packed);
size_t leat_ngrams_tiles(const leat_call *call, int phase);
leat_status leat_ngrams_run(const leat_call *call, const leat_work *work);

typedef struct leat_text_ngram_params {
    leat_ngram_params ngrams; /* first, since it is packed as above */
    leat_tokenizer tokenizer;
} leat_text_ngram_params;

leat_status leat_text_ngrams_shape(leat_inference *node);
void leat_text_ngrams_choose(const leat_call *call, leat_choice *choice);
leat_status leat_text_ngrams_run(const leat_call *call, const leat_work *work);

#endif
