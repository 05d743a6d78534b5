#include "graph/formats/checkpoint/blocks/heads.h"

enum {
    SEQUENCE_AXIS = 1
};

leat_value *leat_first_token(leat_net *net, leat_value *states) {
    return LEAT_NODE_WITH(net, "Gather", LEAT_WITH(LEAT_INT("axis", SEQUENCE_AXIS)), states,
                          leat_net_integer(net, 0));
}

leat_value *leat_best_token(leat_net *net, leat_value *states, leat_value *scores) {
    leat_value *places =
        LEAT_NODE_WITH(net, "ArgMax", LEAT_WITH(LEAT_INT("axis", SEQUENCE_AXIS)), scores);
    return LEAT_NODE_WITH(net, "GatherND", LEAT_WITH(LEAT_INT("batch_dims", 1)), states, places);
}

leat_value *leat_mean_after_first(leat_net *net, leat_value *states) {
    leat_value *axes = LEAT_SIZES(net, SEQUENCE_AXIS), *start = LEAT_SIZES(net, 1);
    leat_value *rest = LEAT_NODE(net, "Slice", states, start, LEAT_SIZES(net, INT64_MAX), axes);
    return LEAT_NODE_WITH(net, "ReduceMean", LEAT_WITH(LEAT_INT("keepdims", 0)), rest, axes);
}

leat_value *leat_tanh_pooler(leat_net *net, const char *module, leat_value *states) {
    leat_value *first = leat_first_token(net, states);
    return LEAT_NODE(net, "Tanh",
                     leat_linear(net, module, first, leat_width_of(states), LEAT_BIASED));
}

void leat_give_states(leat_net *net, leat_value *states, leat_value *pooled) {
    leat_net_output(net, states);
    leat_net_output(net, pooled);
}

void leat_give_logits(leat_net *net, const char *module, leat_value *x, leat_bias bias) {
    leat_net_enter_head(net);
    leat_value *logits = leat_linear(net, module, x, leat_label_count(net), bias);
    leat_net_output(net, leat_net_name(net, "logits", logits));
}
