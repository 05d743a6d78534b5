#include "tests/fuzz/mutator.h"

#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL = 10,  /* as are axes, ranks and element types */
    RARELY = 12, /* one time in so many */
    VARINT_BITS = 7,
    VARINT_MORE = 1 << VARINT_BITS,
    TAG_TYPE_BITS = 3,
};

static size_t below(unsigned *random, size_t bound) {
    return (size_t)rand_r(random) % bound;
}

static uint64_t other_integer(uint64_t old, unsigned *random) {
    static const int powers[] = {5, 8, 16, 20, 31, 32, 40, 61, 62, 63, 63};
    uint64_t edge = (1ULL << powers[below(random, LEAT_COUNT_OF(powers))]) - below(random, 2);
    uint64_t small = below(random, SMALL);
    const uint64_t choices[] = {0, 1, old + 1, old - 1, small, small, -small, edge, edge, -edge};
    return choices[below(random, LEAT_COUNT_OF(choices))];
}

static float other_float(unsigned *random) {
    static const float choices[] = {0,    1,     -1,     0.3F,     2.5F, 1e-40F,
                                    3e9F, 1e19F, -1e30F, INFINITY, NAN};
    return choices[below(random, LEAT_COUNT_OF(choices))];
}

static void put_varint(leat_text *out, uint64_t number) {
    for (; number >= VARINT_MORE; number >>= VARINT_BITS)
        leat_text_add(out, &(char){(char)(number | VARINT_MORE)}, 1);
    leat_text_add(out, &(char){(char)number}, 1);
}

static void put_bytes(leat_text *out, const uint8_t *begin, const uint8_t *end) {
    leat_text_add(out, (const char *)begin, (size_t)(end - begin));
}

/* One element of a tensor, or one letter of a name. */
static void mutate_plain(leat_bytes bytes, unsigned *random, leat_text *out) {
    put_bytes(out, bytes.data, bytes.data + bytes.size);
    if (bytes.size == 0 || out->failed)
        return;

    char *copy = out->chars + out->length - bytes.size;
    if (bytes.size % sizeof(uint64_t) == 0 && below(random, 3) > 0) {
        uint64_t number;
        char *item = copy + below(random, bytes.size / sizeof number) * sizeof number;
        memcpy(&number, item, sizeof number);
        number = other_integer(number, random);
        memcpy(item, &number, sizeof number);
    } else if (bytes.size % sizeof(float) == 0) {
        float real = other_float(random);
        memcpy(copy + below(random, bytes.size / sizeof real) * sizeof real, &real, sizeof real);
    } else {
        char *letter = copy + below(random, bytes.size);
        *letter = (char)other_integer((uint8_t)*letter, random);
    }
}

static void mutate_field(const leat_wire_field *field, unsigned *random, leat_text *out) {
    put_varint(out, (uint64_t)field->number << TAG_TYPE_BITS | field->type);
    if (field->type == LEAT_WIRE_VARINT) {
        put_varint(out, other_integer(field->bits, random));
    } else if (field->type == LEAT_WIRE_FIXED32) {
        leat_text_add(out, (const char *)&(float){other_float(random)}, sizeof(float));
    } else if (field->type == LEAT_WIRE_FIXED64) {
        leat_text_add(out, (const char *)&(double){other_float(random)}, sizeof(double));
    } else {
        leat_text inner = {0};
        fuzz_mutate_message(field->bytes, random, &inner);
        put_varint(out, inner.length);
        leat_text_add(out, inner.chars ? inner.chars : "", inner.length);
        free(inner.chars);
    }
}

/* Numbers and messages are likelier than names, few changes to which leave a graph whole. */
static size_t weight_of(const leat_wire_field *field) {
    if (field->type != LEAT_WIRE_BYTES)
        return 6;
    return field->bytes.size < sizeof(float) ? 1 : 2 * (size_t)sqrt((double)field->bytes.size);
}

/* Gives the chosen field's bytes, tag and all; none if this is no message. */
static leat_bytes choose_field(leat_bytes message, unsigned *random, leat_wire_field *chosen) {
    leat_bytes span = {0};
    for (size_t total = 0; message.size > 0;) {
        const uint8_t *start = message.data;
        leat_wire_field field;
        if (leat_wire_read(&message, &field) != LEAT_WIRE_OK)
            return (leat_bytes){0};

        total += weight_of(&field);
        if (below(random, total) < weight_of(&field)) {
            *chosen = field;
            span = (leat_bytes){start, (size_t)(message.data - start)};
        }
    }
    return span;
}

void fuzz_mutate_message(leat_bytes message, unsigned *random, leat_text *out) {
    leat_wire_field field;
    leat_bytes span = choose_field(message, random, &field);
    if (!span.data) {
        mutate_plain(message, random, out);
        return;
    }

    const uint8_t *end = span.data + span.size;
    put_bytes(out, message.data, span.data);
    if (below(random, RARELY) > 0)
        mutate_field(&field, random, out);
    else if (below(random, 2) == 0) /* it comes twice, or else not at all */
        for (int i = 0; i < 2; i++)
            put_bytes(out, span.data, end);
    put_bytes(out, end, message.data + message.size);
}
