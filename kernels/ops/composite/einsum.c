#include "kernels/ops/composite/einsum.h"

#include "kernels/ops/composite/composite.h"

#include <string.h>

enum {
    ALPHABET = 26,
    LETTER_COUNT = 2 * ALPHABET,
    LABEL_COUNT = LETTER_COUNT + LEAT_MAX_RANK,
    NONE = -1
};

leat_labels leat_labels_of(const leat_subscripts *subscripts) {
    leat_labels set = 0;
    for (int axis = 0; axis < subscripts->rank; axis++)
        set |= leat_label(subscripts->labels[axis]);
    return set;
}

/* ---- Parsing ---- */

/* One tensor's part of the equation, as it is written. */
typedef struct term {
    leat_subscripts letters;
    int ellipsis; /* the count of letters before it, or NONE */
} term;

static int label_of(char letter) {
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A';
    return letter >= 'a' && letter <= 'z' ? ALPHABET + letter - 'a' : NONE;
}

static bool accept(const char **text, const char *token) {
    *text += strspn(*text, " ");
    bool is_next = strncmp(*text, token, strlen(token)) == 0;
    *text += is_next ? strlen(token) : 0;
    return is_next;
}

static term read_term(const char **text) {
    term read = {.ellipsis = NONE};
    for (;;) {
        if (read.ellipsis == NONE && accept(text, "..."))
            read.ellipsis = read.letters.rank;
        *text += strspn(*text, " ");
        int label = label_of(**text);
        if (label < 0 || read.letters.rank == LEAT_MAX_RANK)
            return read;
        read.letters.labels[read.letters.rank++] = (uint8_t)label;
        ++*text;
    }
}

/* False if the term cannot have that rank. */
static bool spell_out(term read, leat_subscripts *subscripts) {
    int unnamed = subscripts->rank - read.letters.rank;
    if (unnamed < 0 || (unnamed > 0 && read.ellipsis == NONE) || subscripts->rank > LEAT_MAX_RANK)
        return false;

    for (int axis = 0, letter = 0; axis < subscripts->rank; axis++) {
        bool is_unnamed = letter == read.ellipsis && unnamed > 0;
        subscripts->labels[axis] =
            is_unnamed ? (uint8_t)(LABEL_COUNT - unnamed--) : read.letters.labels[letter++];
    }
    return true;
}

/* Without an arrow, the output has the ellipsis, then each letter that comes once. */
static bool imply_output(leat_labels once, term *output) {
    *output = (term){.ellipsis = 0};
    for (int label = 0; label < LETTER_COUNT; label++) {
        if (!(once & leat_label(label)))
            continue;
        if (output->letters.rank == LEAT_MAX_RANK)
            return false;
        output->letters.labels[output->letters.rank++] = (uint8_t)label;
    }
    return true;
}

static bool read_output(const char *text, leat_labels seen, leat_labels repeated,
                        leat_subscripts *output) {
    term read;
    if (accept(&text, "->"))
        read = read_term(&text);
    else if (!imply_output(seen & ~repeated, &read))
        return false;

    int unnamed = read.ellipsis == NONE ? 0 : __builtin_popcountll(seen >> LETTER_COUNT);
    output->rank = read.letters.rank + unnamed;
    return !*text && spell_out(read, output) &&
           __builtin_popcountll(leat_labels_of(output) & seen) == output->rank;
}

leat_status leat_equation_parse(leat_equation *equation, const char *text, size_t input_count,
                                leat_error *error) {
    const char *rest = text;
    leat_labels seen = 0, repeated = 0;
    for (size_t i = 0; i < input_count; i++) {
        leat_subscripts *input = &equation->inputs[i];
        if ((i > 0 && !accept(&rest, ",")) || !spell_out(read_term(&rest), input))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "equation \"%.100s\" has no term for input %zu, of rank %d", text, i,
                             input->rank);
        for (int axis = 0; axis < input->rank; axis++) {
            repeated |= seen & leat_label(input->labels[axis]);
            seen |= leat_label(input->labels[axis]);
        }
    }

    if (read_output(rest, seen, repeated, &equation->output))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "equation \"%.100s\" does not end well after %zu terms; expected an output of "
                     "up to %d axes, with letters of the inputs, each once",
                     text, input_count, LEAT_MAX_RANK);
}

/* ---- The shape rule ---- */

/* Sizes broadcast from one operand to another, but not along a diagonal. */
static leat_status take_sizes(leat_inference *node, size_t input, const leat_subscripts *subscripts,
                              leat_dim sizes[LABEL_COUNT]) {
    const leat_type *x = node->inputs[input];
    for (int axis = 0; axis < x->rank; axis++) {
        uint8_t label = subscripts->labels[axis];
        leat_dim size = x->dims[axis], one = leat_dim_of(1);
        bool clashes = leat_dim_differs(size, sizes[label]) && leat_dim_differs(size, one) &&
                       leat_dim_differs(sizes[label], one);
        for (int other = 0; other < axis; other++)
            clashes |= subscripts->labels[other] == label && leat_dim_differs(x->dims[other], size);
        if (clashes)
            return LEAT_REFUSE(node, "input %zu has shape %s; expected a size of %s on axis %d",
                               input, leat_shape_phrase(x).chars,
                               leat_dim_phrase(sizes[label]).chars, axis);
        sizes[label] = leat_dim_broadcast(sizes[label], size);
    }
    return LEAT_OK;
}

leat_status leat_einsum_shape(leat_inference *node) {
    if (node->input_count > LEAT_MOST_EINSUM_OPERANDS)
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED, "it has %zu inputs; the limit is %d",
                         node->input_count, LEAT_MOST_EINSUM_OPERANDS);

    leat_equation equation = {0};
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_NUMBERS));
    for (size_t i = 0; i < node->input_count; i++) {
        LEAT_TRY(leat_expect_same_dtype(node, i, 0));
        equation.inputs[i].rank = node->inputs[i]->rank;
    }
    LEAT_TRY(leat_equation_parse(&equation,
                                 leat_composite_setting(node->params, "equation")->string,
                                 node->input_count, node->error));

    leat_dim sizes[LABEL_COUNT];
    for (int label = 0; label < LABEL_COUNT; label++)
        sizes[label] = leat_dim_of(1);
    for (size_t i = 0; i < node->input_count; i++)
        LEAT_TRY(take_sizes(node, i, &equation.inputs[i], sizes));

    leat_type *y = &node->outputs[0];
    *y = (leat_type){.dtype = node->inputs[0]->dtype, .rank = equation.output.rank};
    for (int axis = 0; axis < y->rank; axis++)
        y->dims[axis] = sizes[equation.output.labels[axis]];
    return LEAT_OK;
}
