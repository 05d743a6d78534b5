/* What sampling.c takes from regions.c, for its table. */
#ifndef LEAT_KERNELS_OPS_IMAGE_SAMPLING_H
#define LEAT_KERNELS_OPS_IMAGE_SAMPLING_H

#include "kernels/op.h"

typedef struct leat_roi_params {
    int64_t height, width; /* in bins */
    int64_t samples;       /* along each side of a bin; 0 for one a pixel */
    float scale;
    bool takes_greatest, half_pixel;
} leat_roi_params;

leat_status leat_roi_align_configure(leat_config *config);
leat_status leat_roi_pool_configure(leat_config *config);
leat_status leat_roi_shape(leat_inference *node);
void leat_roi_choose(const leat_call *call, leat_choice *choice);
size_t leat_roi_tiles(const leat_call *call, int phase);
leat_status leat_roi_run(const leat_call *call, const leat_work *work);

#endif
