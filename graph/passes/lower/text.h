/* Rules for text, as scikit-learn's vectorisers are exported. They belong to the pass "lower". */
#ifndef LEAT_GRAPH_PASSES_LOWER_TEXT_H
#define LEAT_GRAPH_PASSES_LOWER_TEXT_H

#include "graph/passes/editor.h"

/* Counts the n-grams of each string as it is tokenised. Padded rows of tokens have a size that
 * depends on the whole batch, which could then not be split. */
leat_value *leat_lower_ngrams(leat_editor *editor, const leat_node *node);

/* Has that node give 1 for each n-gram that is there, where a Cast to bool and back would. */
leat_value *leat_lower_presence(leat_editor *editor, const leat_node *node);

/* Makes one node of a Scan that only normalises one string at a time. */
leat_value *leat_lower_string_scan(leat_editor *editor, const leat_node *node);

#endif
