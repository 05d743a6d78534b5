/* The values in config.json. One that is absent or null has its fallback, which is the default in
 * transformers. One of the wrong kind is refused, and gives the fallback too. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_NET_SETTINGS_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_NET_SETTINGS_H

#include "graph/formats/checkpoint/net/net.h"

/* NULL if it is absent or null. */
const cJSON *leat_net_setting(const leat_net *net, const char *key);

/* For the few where null does not mean the default. */
bool leat_is_null_setting(const leat_net *net, const char *key);

/* These are within 32 bits, so a product of two is safe. A size is at least 1. */
int64_t leat_whole_setting(leat_net *net, const char *key, int64_t fallback);
int64_t leat_size_setting(leat_net *net, const char *key, int64_t fallback);

/* A list of 1 to `capacity` sizes, or a lone one. Gives their count; 0 leaves `sizes` as it is. */
size_t leat_sizes_setting(leat_net *net, const char *key, int64_t *sizes, size_t capacity);

/* A float32 can hold it, and it is not negative. */
double leat_real_setting(leat_net *net, const char *key, double fallback);

bool leat_flag_setting(leat_net *net, const char *key, bool fallback);

/* The string is borrowed from the config. */
const char *leat_word_setting(leat_net *net, const char *key, const char *fallback);

/* Whether it is the word `other`, rather than the default. */
bool leat_choice_setting(leat_net *net, const char *key, const char *fallback, const char *other);

/* Whether `word` is in a list, or in a string such as "p2c|c2p". */
bool leat_setting_lists(leat_net *net, const char *key, const char *word);

/* An object within the config, to be made `net->config`. NULL if it is absent or empty. */
const cJSON *leat_part_setting(leat_net *net, const char *key);

/* The classes that a head tells apart. */
int64_t leat_label_count(leat_net *net);

/* Says what the setting is, and what Leat would have followed. */
void leat_refuse_setting(leat_net *net, const char *key, const char *expected);

/* Each refuses any other value than that which is given. */
void leat_require_flag(leat_net *net, const char *key, bool expected);
void leat_require_word(leat_net *net, const char *key, const char *expected);
void leat_require_unset(leat_net *net, const char *key);

#endif
