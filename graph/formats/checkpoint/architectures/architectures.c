#include "graph/formats/checkpoint/architectures/architectures.h"

#include <string.h>

/* Of those that share a model type, the first serves a config that names no class. */
static const leat_architecture *const architectures[] = {
    &leat_bert,    &leat_roberta, &leat_distilbert, &leat_mpnet,     &leat_modernbert,
    &leat_deberta, &leat_llama,   &leat_qwen2,      &leat_qwen3,     &leat_vit,
    &leat_dinov2,  &leat_resnet,  &leat_clip,       &leat_clip_text, &leat_clip_vision,
};

/* What follows the stem in a class's name. A head that serves only to train is left off. */
static const struct {
    const char *ending;
    leat_head head;
} classes[] = {
    {"Model", LEAT_NO_HEAD},
    {"ForMaskedLM", LEAT_NO_HEAD},
    {"ForCausalLM", LEAT_NO_HEAD},
    {"ForPreTraining", LEAT_NO_HEAD},
    {"ForMaskedImageModeling", LEAT_NO_HEAD},
    {"ForSequenceClassification", LEAT_SEQUENCE_HEAD},
    {"ForTokenClassification", LEAT_TOKEN_HEAD},
    {"ForImageClassification", LEAT_IMAGE_HEAD},
    {"ModelWithProjection", LEAT_PROJECTION_HEAD},
};

static bool has_type(const leat_architecture *architecture, const char *type) {
    for (size_t i = 0; i < LEAT_MOST_ALIASES && architecture->model_types[i]; i++)
        if (strcmp(type, architecture->model_types[i]) == 0)
            return true;
    return false;
}

static bool has_class(const leat_architecture *architecture, const char *name, leat_head *head) {
    for (size_t i = 0; i < LEAT_MOST_ALIASES && architecture->class_stems[i]; i++) {
        size_t length = strlen(architecture->class_stems[i]);
        if (strncmp(name, architecture->class_stems[i], length) != 0)
            continue;
        for (size_t k = 0; k < LEAT_COUNT_OF(classes); k++) {
            *head = classes[k].head;
            if (strcmp(name + length, classes[k].ending) == 0)
                return (architecture->heads & *head) == *head;
        }
    }
    return false;
}

/* NULL if the config names none. */
static const char *class_name(leat_net *net) {
    const cJSON *names = leat_net_setting(net, "architectures");
    if (names && (!cJSON_IsArray(names) || (names->child && !cJSON_IsString(names->child))))
        leat_refuse_setting(net, "architectures", "a list of names");
    return names ? cJSON_GetStringValue(names->child) : NULL;
}

static void refuse_type(leat_net *net) {
    leat_phrase known = {"one of "};
    for (size_t i = 0; i < LEAT_COUNT_OF(architectures); i++)
        leat_phrase_append(&known, "%s%s", i > 0 ? ", " : "", architectures[i]->model_types[0]);
    leat_refuse_setting(net, "model_type", known.chars);
}

static void refuse_class(leat_net *net, const leat_architecture *architecture, const char *name) {
    const char *stem = architecture->class_stems[0];
    leat_phrase known = {0};
    for (size_t i = 0; i < LEAT_COUNT_OF(classes); i++)
        if (architecture->heads & classes[i].head)
            leat_phrase_append(&known, ", %s%s", stem, classes[i].ending);
    leat_net_refuse(net, LEAT_UNSUPPORTED,
                    "the architecture \"%s\" is not supported; expected one of %sModel%s", name,
                    stem, known.chars);
}

const leat_architecture *leat_choose_architecture(leat_net *net, leat_head *head) {
    const char *type = leat_word_setting(net, "model_type", ""), *name = class_name(net);
    const leat_architecture *nearest = NULL;
    *head = LEAT_NO_HEAD;
    for (size_t i = 0; i < LEAT_COUNT_OF(architectures) && leat_net_ok(net); i++) {
        if (!has_type(architectures[i], type))
            continue;
        if (!name || has_class(architectures[i], name, head))
            return architectures[i];
        nearest = nearest ? nearest : architectures[i];
    }

    if (nearest)
        refuse_class(net, nearest, name);
    else
        refuse_type(net);
    return NULL;
}
