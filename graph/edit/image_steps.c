/* The steps that turn uint8 images into what a model takes. */
#include "graph/edit/steps.h"

#include "base/spelling.h"
#include "devices/dtype.h"
#include "graph/edit/splice.h"

#include <inttypes.h>

#define REFUSE(graph, ...) LEAT_FAIL(&(graph)->failure, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

enum {
    BATCH,
    CHANNELS,
    HEIGHT,
    WIDTH,
    IMAGE_RANK
};

static const float brightest = UINT8_MAX;
static const leat_attribute channels_to_front = {
    "perm", LEAT_ATTRIBUTE_INTS,
    .ints = {.items = (const int64_t[]){0, 3, 1, 2}, .count = IMAGE_RANK}};

/* ---- Checks ---- */

static leat_status find_image(leat_graph *graph, leat_terminal **image) {
    leat_phrase names = {0};
    size_t count = 0;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const leat_value *value = graph->inputs.items[i].value;
        if (value->kind == LEAT_VALUE_INPUT && value->type.rank == IMAGE_RANK &&
            leat_dtype_in(value->type.dtype, LEAT_FLOATS)) {
            *image = &graph->inputs.items[i];
            leat_list_name(&names, value->name);
            count++;
        }
    }
    if (count == 1)
        return LEAT_OK;
    return REFUSE(graph,
                  "cannot scale images: expected one input of floats with the shape [batch, "
                  "channels, height, width], and the model has %s",
                  count ? names.chars : "none");
}

static leat_status check_numbers(leat_graph *graph, const char *what, const float *numbers,
                                 size_t count, bool may_be_zero) {
    if (count > 0 && !numbers)
        return REFUSE(graph, "the image %s is NULL, but not empty", what);

    for (size_t i = 0; i < count; i++) {
        if (numbers[i] > 1)
            return REFUSE(graph,
                          "the image %s has %g; expected the scale of 0 to 1, so divide it by 255",
                          what, (double)numbers[i]);
        if (!(numbers[i] > 0 || (may_be_zero && numbers[i] == 0)))
            return REFUSE(graph, "the image %s has %g; expected a number %s 0, up to 1", what,
                          (double)numbers[i], may_be_zero ? "from" : "above");
    }
    return LEAT_OK;
}

/* Where the model leaves the channels free, a list fixes them. */
static leat_status check_count(leat_graph *graph, const leat_terminal *image, const char *what,
                               size_t count, leat_dim *channels) {
    if (count <= 1)
        return LEAT_OK;
    if (leat_dim_is_number(*channels) && (size_t)channels->number != count)
        return REFUSE(graph,
                      "the image %s has %zu numbers; expected 1 or %" PRId64
                      ", for the channels of input \"%s\", which is %s",
                      what, count, channels->number, image->name,
                      leat_shape_phrase(&image->value->type).chars);
    *channels = leat_dim_of((int64_t)count);
    return LEAT_OK;
}

/* ---- Editing ---- */

static void take_bytes(leat_graph *graph, leat_terminal *image, leat_dim channels,
                       bool channels_last) {
    leat_value *value = image->value;
    leat_dim *dims = value->type.dims;
    dims[CHANNELS] = channels;
    if (channels_last) {
        dims[1] = dims[HEIGHT];
        dims[2] = dims[WIDTH];
        dims[3] = channels;
    }
    image->dtype = value->declared_dtype = value->type.dtype = LEAT_UINT8;
    value->revision = ++graph->clock;
}

static leat_value *apply(leat_splice *splice, const char *op, leat_value *value,
                         const float *numbers, size_t count) {
    if (count == 0)
        return value;
    return leat_splice_node(splice, op, value, leat_splice_numbers(splice, numbers, count, value),
                            NULL);
}

static leat_value *scale(leat_splice *splice, leat_value *value, leat_dtype dtype,
                         const leat_job_model_options *options) {
    if (options->channels_last)
        value = leat_splice_node(splice, "Transpose", value, NULL, &channels_to_front);
    value = leat_splice_cast(splice, value, leat_dtype_wide(dtype));
    value = apply(splice, "Div", value, &brightest, 1);
    value = apply(splice, "Sub", value, options->image_mean, options->image_mean_count);
    value = apply(splice, "Div", value, options->image_deviation, options->image_deviation_count);
    return leat_splice_cast(splice, value, dtype);
}

/* The model's own nodes and outputs get `scaled` where they had `input`. */
static void redirect(leat_splice *splice, leat_value *input, leat_value *scaled) {
    for (leat_node *node = splice->next; node; node = node->next) {
        for (size_t i = 0; i < node->input_count; i++) {
            if (node->inputs[i] != input)
                continue;
            node->inputs[i] = scaled;
            input->use_count--;
            scaled->use_count++;
        }
    }
    for (size_t i = 0; i < splice->graph->outputs.count; i++)
        if (splice->graph->outputs.items[i].value == input)
            leat_splice_replace_output(splice, splice->graph->outputs.items[i].name, scaled);
}

leat_status leat_add_image_steps(leat_graph *graph, const leat_job_model_options *options) {
    size_t mean_count = options->image_mean_count, deviation_count = options->image_deviation_count;
    if (mean_count == 0 && deviation_count == 0 && !options->channels_last)
        return LEAT_OK;

    leat_terminal *image = NULL;
    LEAT_TRY(check_numbers(graph, "mean", options->image_mean, mean_count, true));
    LEAT_TRY(check_numbers(graph, "deviation", options->image_deviation, deviation_count, false));
    LEAT_TRY(find_image(graph, &image));

    leat_dtype dtype = image->value->type.dtype;
    leat_dim channels = image->value->type.dims[CHANNELS];
    LEAT_TRY(check_count(graph, image, "mean", mean_count, &channels));
    LEAT_TRY(check_count(graph, image, "deviation", deviation_count, &channels));

    leat_splice splice = {.graph = graph, .label = "image", .next = graph->first};
    take_bytes(graph, image, channels, options->channels_last);
    redirect(&splice, image->value, scale(&splice, image->value, dtype, options));
    return graph->failure.status;
}
