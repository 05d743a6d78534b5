/* Writing protobuf. Tests spell out the field numbers, apart from the reader's. */
#ifndef LEAT_TESTS_GRAPH_PROTOBUF_H
#define LEAT_TESTS_GRAPH_PROTOBUF_H

#include "tests/support/test.h"

#include <string.h>

typedef struct message {
    uint8_t bytes[1024];
    size_t size;
} message;

static inline void put_raw(message *to, const void *bytes, size_t size) {
    assert_true(to->size + size <= sizeof to->bytes);
    memcpy(to->bytes + to->size, bytes, size);
    to->size += size;
}

static inline void put_varint(message *to, uint64_t bits) {
    do {
        uint8_t byte = (uint8_t)(bits % 128 + (bits >= 128 ? 128 : 0));
        put_raw(to, &byte, 1);
    } while (bits /= 128);
}

static inline message number(unsigned field, int64_t value) {
    message made = {0};
    put_varint(&made, field << 3);
    put_varint(&made, (uint64_t)value);
    return made;
}

static inline message bytes(unsigned field, const void *data, size_t size) {
    message made = {0};
    put_varint(&made, field << 3 | 2);
    put_varint(&made, size);
    put_raw(&made, data, size);
    return made;
}

static inline message text(unsigned field, const char *string) {
    return bytes(field, string, strlen(string));
}

/* `parts` ends with an empty one. */
static inline message join(const message *parts) {
    message made = {0};
    for (; parts->size > 0; parts++)
        put_raw(&made, parts->bytes, parts->size);
    return made;
}

static inline message nest(unsigned field, message inner) {
    return bytes(field, inner.bytes, inner.size);
}

#define JOIN(...) join((const message[]){__VA_ARGS__, {{0}, 0}})
#define NEST(field, ...) nest(field, JOIN(__VA_ARGS__))

#endif
