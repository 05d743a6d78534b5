/* com.microsoft's Tokenizer, for the table in strings.c, and its tokens for other operators. */
#ifndef LEAT_KERNELS_OPS_TEXT_TOKENIZER_H
#define LEAT_KERNELS_OPS_TEXT_TOKENIZER_H

#include "kernels/ops/text/regex.h"

typedef struct leat_tokenizer {
    const leat_regex *patterns; /* with none, each character is a token */
    size_t pattern_count, largest_size;
    bool separates;      /* the patterns cut the string, one after the other; or else one finds */
    size_t least_length; /* of a token, in characters */
    bool marks;
    const char *padding;
} leat_tokenizer;

leat_status leat_tokenizer_configure(leat_config *config);
leat_status leat_tokenizer_shape(leat_inference *node);
void leat_tokenizer_choose(const leat_call *call, leat_choice *choice);
size_t leat_tiles_of_strings(const leat_call *call, int phase); /* one for each of input 0 */
leat_status leat_tokenizer_run(const leat_call *call, const leat_work *work);

/* One thread's. It needs no freeing, and must stay where it is. */
typedef struct leat_token_reader {
    const leat_tokenizer *tokenizer;
    leat_matcher matcher;
    leat_text_buffer buffer;

    /* Of the last string, until the next. The marks are among them if there are any others. */
    const char **tokens;
    size_t count;
    uint64_t *spare; /* as many, for the caller */
} leat_token_reader;

/* It uses the scratch that this asks for. */
void leat_token_reader_choose(const leat_tokenizer *tokenizer, const leat_call *call,
                              leat_choice *choice);

void leat_token_reader_init(leat_token_reader *reader, const leat_tokenizer *tokenizer,
                            const leat_work *work);

leat_status leat_read_tokens(leat_token_reader *reader, const char *string);

#endif
