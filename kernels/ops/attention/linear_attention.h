/* The steps of LinearAttention, whose params are leat_settings. */
#ifndef LEAT_KERNELS_OPS_ATTENTION_LINEAR_ATTENTION_H
#define LEAT_KERNELS_OPS_ATTENTION_LINEAR_ATTENTION_H

#include "kernels/op.h"

leat_status leat_linear_attention_shape(leat_inference *node);
void leat_linear_attention_choose(const leat_call *call, leat_choice *choice);
size_t leat_linear_attention_tiles(const leat_call *call, int phase);
leat_status leat_linear_attention_run(const leat_call *call, const leat_work *work);

#endif
