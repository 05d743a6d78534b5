/* The networks that Leat can build from a config. Each follows a family of classes in transformers.
 */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_ARCHITECTURES_ARCHITECTURES_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_ARCHITECTURES_ARCHITECTURES_H

#include "graph/formats/checkpoint/blocks/heads.h"
#include "graph/formats/checkpoint/blocks/transformer.h"

typedef enum leat_head {
    LEAT_NO_HEAD = 0,
    LEAT_SEQUENCE_HEAD = 1 << 0,
    LEAT_TOKEN_HEAD = 1 << 1,
    LEAT_IMAGE_HEAD = 1 << 2,
    LEAT_PROJECTION_HEAD = 1 << 3,

    LEAT_TEXT_HEADS = LEAT_SEQUENCE_HEAD | LEAT_TOKEN_HEAD
} leat_head;

enum {
    LEAT_MOST_ALIASES = 3
};

typedef struct leat_architecture {
    const char *model_types[LEAT_MOST_ALIASES];
    const char *class_stems[LEAT_MOST_ALIASES]; /* such as "Bert", of BertForTokenClassification */
    unsigned heads;                             /* that it may have */
    void (*build)(leat_net *net, leat_head head);
} leat_architecture;

extern const leat_architecture leat_bert, leat_roberta, leat_distilbert, leat_mpnet,
    leat_modernbert, leat_deberta, leat_llama, leat_qwen2, leat_qwen3, leat_vit, leat_dinov2,
    leat_resnet, leat_clip, leat_clip_text, leat_clip_vision;

/* The one that the config names, with its head. NULL after a refusal. */
const leat_architecture *leat_choose_architecture(leat_net *net, leat_head *head);

/* RoBERTa's heads, which MPNet has too. */
void leat_finish_roberta(leat_net *net, leat_head head, leat_value *states);

#endif
