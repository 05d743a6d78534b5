/* Walking the protobuf wire format in place. Nothing here allocates, recurses or reads outside the
 * bytes that it is given. Only leat_wire_read tells of faults: the rest take one as the end. */
#ifndef LEAT_GRAPH_FORMATS_COMMON_WIRE_H
#define LEAT_GRAPH_FORMATS_COMMON_WIRE_H

#include "base/text.h"

#include <stdint.h>

/* A message, a string or packed numbers. `data` is NULL for a field that is absent. */
typedef struct leat_bytes {
    const uint8_t *data;
    size_t size;
} leat_bytes;

bool leat_bytes_equal(leat_bytes bytes, const char *string);
leat_phrase leat_bytes_phrase(leat_bytes bytes);

typedef enum leat_wire_type {
    LEAT_WIRE_VARINT = 0,
    LEAT_WIRE_FIXED64 = 1,
    LEAT_WIRE_BYTES = 2,
    LEAT_WIRE_FIXED32 = 5,
} leat_wire_type;

typedef struct leat_wire_field {
    uint32_t number;
    leat_wire_type type;
    uint64_t bits;    /* of a number */
    leat_bytes bytes; /* of anything else */
} leat_wire_field;

typedef enum leat_wire_result {
    LEAT_WIRE_OK,
    LEAT_WIRE_CUT, /* the bytes end inside the field */
    LEAT_WIRE_INVALID,
} leat_wire_result;

/* Takes the first field off `rest`. If it is cut, `field->bytes.size` says how many more bytes it
 * needs at least. */
leat_wire_result leat_wire_read(leat_bytes *rest, leat_wire_field *field);

/* The bytes are a whole count of packed numbers. */
bool leat_wire_is_packed(leat_bytes bytes, leat_wire_type type);

/* ---- Single fields. Each call walks the message; the last of a number counts. ---- */

bool leat_wire_has(leat_bytes message, uint32_t number);
leat_bytes leat_wire_bytes(leat_bytes message, uint32_t number);
int64_t leat_wire_int(leat_bytes message, uint32_t number); /* 0 if absent */
float leat_wire_float(leat_bytes message, uint32_t number);

/* ---- Repeated fields ---- */

/* Takes `rest` past its next field of that number. False if there is none. */
bool leat_wire_next(leat_bytes *rest, uint32_t number, leat_bytes *item);
size_t leat_wire_count(leat_bytes message, uint32_t number);

/* Numbers may come packed, one to a field, or both. */
size_t leat_wire_count_numbers(leat_bytes message, uint32_t number, leat_wire_type type);

/* Writes the low `item_bytes` of each of the first `count` numbers. */
void leat_wire_copy_numbers(leat_bytes message, uint32_t number, leat_wire_type type, void *items,
                            size_t count, size_t item_bytes);

#endif
