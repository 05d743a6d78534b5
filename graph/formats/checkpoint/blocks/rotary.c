#include "graph/formats/checkpoint/blocks/rotary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MOST_HEAD_DEPTH = 2048
};

/* ---- Frequencies. They are rounded to float32 where torch rounds them, since a far position
 * multiplies any difference. ---- */

static double required_setting(leat_net *net, const char *key) {
    double number = leat_real_setting(net, key, 0);
    if ((float)number > 0)
        return number;
    leat_refuse_setting(net, key, "a positive number");
    return 1;
}

/* Llama 3 slows the waves that are long beside the context it was first trained on, keeps the short
 * ones, and blends those in between. */
static void slow_long_waves(leat_net *net, float *frequencies, int64_t count) {
    float factor = (float)required_setting(net, "factor");
    float low = (float)required_setting(net, "low_freq_factor");
    float high = (float)required_setting(net, "high_freq_factor");
    float context = (float)required_setting(net, "original_max_position_embeddings");
    if (high <= low)
        leat_refuse_setting(net, "high_freq_factor", "more than \"low_freq_factor\"");

    for (int64_t i = 0; i < count && leat_net_ok(net); i++) {
        float turns = context / ((float)(2 * M_PI) / frequencies[i]);
        float kept = fminf(fmaxf((turns - low) / (high - low), 0), 1);
        frequencies[i] = (1 - kept) * frequencies[i] / factor + kept * frequencies[i];
    }
}

/* "dynamic" differs from "default" only past the last position, which a run refuses. */
static void scale_frequencies(leat_net *net, float *frequencies, int64_t count) {
    const char *key = leat_net_setting(net, "rope_type") ? "rope_type" : "type";
    const char *type = leat_word_setting(net, key, "default");
    if (strcmp(type, "linear") == 0) {
        float factor = (float)required_setting(net, "factor");
        for (int64_t i = 0; i < count; i++)
            frequencies[i] /= factor;
    } else if (strcmp(type, "llama3") == 0) {
        slow_long_waves(net, frequencies, count);
    } else if (strcmp(type, "default") != 0 && strcmp(type, "dynamic") != 0) {
        leat_refuse_setting(net, key, "one of default, dynamic, linear, llama3");
    }
}

static void expect_whole_heads(leat_net *net) {
    if (leat_real_setting(net, "partial_rotary_factor", 1) != 1)
        leat_refuse_setting(net, "partial_rotary_factor", "1");
}

static void find_frequencies(leat_net *net, double theta, float *frequencies, int64_t count) {
    expect_whole_heads(net);
    float base = (float)leat_real_setting(net, "rope_theta", theta);
    if (base == 0)
        leat_net_refuse(net, LEAT_UNSUPPORTED, "\"rope_theta\" is 0; expected a positive number");

    for (int64_t i = 0; i < count; i++)
        frequencies[i] = 1 / powf(base, (float)i / (float)count);
    scale_frequencies(net, frequencies, count);
}

/* ---- Nodes ---- */

leat_rotation leat_make_rotation(leat_net *net, const cJSON *parameters, double theta,
                                 leat_value *positions, int64_t head_depth) {
    if (head_depth % 2 != 0 || head_depth > MOST_HEAD_DEPTH) {
        leat_net_refuse(net, LEAT_UNSUPPORTED,
                        "a head has %" PRId64
                        " elements to rotate; expected an even count up to %d",
                        head_depth, MOST_HEAD_DEPTH);
        return (leat_rotation){0};
    }
    expect_whole_heads(net);

    float frequencies[MOST_HEAD_DEPTH] = {0};
    const int64_t half = head_depth / 2;
    const cJSON *whole = net->config;
    net->config = parameters;
    find_frequencies(net, theta, frequencies + half, half);
    net->config = whole;
    for (int64_t i = 0; i < half; i++)
        frequencies[i] = -frequencies[half + i];

    leat_value *times = leat_cast(net, positions, LEAT_FLOAT32);
    times = LEAT_UNSQUEEZE(net, times, 1, 2);
    leat_value *angles = LEAT_NODE(
        net, "Mul", times, leat_net_vector(net, LEAT_FLOAT32, frequencies, (size_t)head_depth));
    leat_value *cosines = LEAT_NODE(net, "Cos", angles);
    return (leat_rotation){cosines, LEAT_NODE(net, "Sin", angles)};
}

leat_value *leat_rotate(leat_net *net, const leat_rotation *rotation, leat_value *heads) {
    if (!heads)
        return NULL;
    const int64_t count = heads->type.dims[2].number, depth = leat_width_of(heads);
    leat_value *halves = LEAT_RESHAPE(net, heads, 0, 0, count, 2, depth / 2);
    halves = LEAT_NODE_WITH(net, "Gather", LEAT_WITH(LEAT_INT("axis", 3)), halves,
                            LEAT_SIZES(net, 1, 0));
    leat_value *partners = LEAT_RESHAPE(net, halves, 0, 0, count, depth);

    partners = LEAT_NODE(net, "Mul", partners, rotation->sines);
    heads = LEAT_NODE(net, "Add", LEAT_NODE(net, "Mul", heads, rotation->cosines), partners);
    return LEAT_RESHAPE(net, heads, 0, 0, count * depth);
}
