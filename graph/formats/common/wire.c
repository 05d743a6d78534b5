#include "graph/formats/common/wire.h"

#include "base/sizes.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are used as they lie in files");

enum {
    VARINT_BITS = 7, /* to a byte */
    VARINT_CONTINUES = 1 << VARINT_BITS,
    TYPE_BITS = 3, /* of a field's key, below its number */
};

bool leat_bytes_equal(leat_bytes bytes, const char *string) {
    return bytes.size == strlen(string) &&
           (bytes.size == 0 || memcmp(bytes.data, string, bytes.size) == 0);
}

leat_phrase leat_bytes_phrase(leat_bytes bytes) {
    leat_phrase phrase = {0};
    if (bytes.size > 0)
        leat_phrase_append(&phrase, "%.*s", (int)leat_min_size(bytes.size, sizeof phrase.chars),
                           (const char *)bytes.data);
    return phrase;
}

/* ---- Reading one thing ---- */

static leat_bytes take(leat_bytes *rest, size_t size) {
    leat_bytes taken = {rest->data, size};
    rest->data += size;
    rest->size -= size;
    return taken;
}

static leat_wire_result read_varint(leat_bytes *rest, uint64_t *bits) {
    *bits = 0;
    for (unsigned shift = 0; shift < 64; shift += VARINT_BITS) {
        if (rest->size == 0)
            return LEAT_WIRE_CUT;

        uint8_t byte = *take(rest, 1).data;
        *bits |= (uint64_t)(byte % VARINT_CONTINUES) << shift;
        if (byte < VARINT_CONTINUES)
            return LEAT_WIRE_OK;
    }
    return LEAT_WIRE_INVALID;
}

static size_t fixed_bytes(leat_wire_type type) {
    return type == LEAT_WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);
}

static leat_wire_result read_number(leat_bytes *rest, leat_wire_type type, uint64_t *bits) {
    if (type == LEAT_WIRE_VARINT)
        return read_varint(rest, bits);
    if (type != LEAT_WIRE_FIXED32 && type != LEAT_WIRE_FIXED64)
        return LEAT_WIRE_INVALID;
    if (rest->size < fixed_bytes(type))
        return LEAT_WIRE_CUT;

    *bits = 0;
    memcpy(bits, take(rest, fixed_bytes(type)).data, fixed_bytes(type));
    return LEAT_WIRE_OK;
}

static leat_wire_result read_sized(leat_bytes *rest, leat_bytes *bytes) {
    uint64_t size;
    leat_wire_result result = read_varint(rest, &size);
    if (result != LEAT_WIRE_OK)
        return result;

    if (size > rest->size) {
        bytes->size = size - rest->size;
        return LEAT_WIRE_CUT;
    }
    *bytes = take(rest, size);
    return LEAT_WIRE_OK;
}

leat_wire_result leat_wire_read(leat_bytes *rest, leat_wire_field *field) {
    *field = (leat_wire_field){0};
    uint64_t key;
    leat_wire_result result = read_varint(rest, &key);

    if (result == LEAT_WIRE_OK) {
        field->number = (uint32_t)(key >> TYPE_BITS);
        field->type = (leat_wire_type)(key % (1 << TYPE_BITS));
        if (field->number == 0 || key > UINT32_MAX)
            return LEAT_WIRE_INVALID;
        result = field->type == LEAT_WIRE_BYTES ? read_sized(rest, &field->bytes)
                                                : read_number(rest, field->type, &field->bits);
    }
    if (result == LEAT_WIRE_CUT && field->bytes.size == 0)
        field->bytes.size = 1;
    return result;
}

bool leat_wire_is_packed(leat_bytes bytes, leat_wire_type type) {
    if (type != LEAT_WIRE_VARINT)
        return bytes.size % fixed_bytes(type) == 0;

    for (uint64_t bits; bytes.size > 0;)
        if (read_varint(&bytes, &bits) != LEAT_WIRE_OK)
            return false;
    return true;
}

static bool seek(leat_bytes *rest, uint32_t number, leat_wire_field *field) {
    while (leat_wire_read(rest, field) == LEAT_WIRE_OK)
        if (field->number == number)
            return true;
    return false;
}

/* ---- Single fields ---- */

/* Zeroed if there is none. */
static leat_wire_field last_field(leat_bytes message, uint32_t number) {
    leat_wire_field last = {0};
    for (leat_wire_field field; seek(&message, number, &field);)
        last = field;
    return last;
}

bool leat_wire_has(leat_bytes message, uint32_t number) {
    return last_field(message, number).number == number;
}

leat_bytes leat_wire_bytes(leat_bytes message, uint32_t number) {
    return last_field(message, number).bytes;
}

int64_t leat_wire_int(leat_bytes message, uint32_t number) {
    return (int64_t)last_field(message, number).bits;
}

float leat_wire_float(leat_bytes message, uint32_t number) {
    uint64_t bits = last_field(message, number).bits;
    float real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

/* ---- Repeated fields ---- */

bool leat_wire_next(leat_bytes *rest, uint32_t number, leat_bytes *item) {
    leat_wire_field field;
    bool found = seek(rest, number, &field);
    *item = found ? field.bytes : (leat_bytes){0};
    return found;
}

size_t leat_wire_count(leat_bytes message, uint32_t number) {
    size_t count = 0;
    for (leat_wire_field field; seek(&message, number, &field);)
        count++;
    return count;
}

typedef struct number_walk {
    leat_bytes rest, packed;
    uint32_t number;
    leat_wire_type type;
} number_walk;

static bool next_number(number_walk *walk, uint64_t *bits) {
    while (walk->packed.size == 0) {
        leat_wire_field field;
        if (!seek(&walk->rest, walk->number, &field))
            return false;
        if (field.type != LEAT_WIRE_BYTES) {
            *bits = field.bits;
            return true;
        }
        walk->packed = field.bytes;
    }
    return read_number(&walk->packed, walk->type, bits) == LEAT_WIRE_OK;
}

size_t leat_wire_count_numbers(leat_bytes message, uint32_t number, leat_wire_type type) {
    number_walk walk = {.rest = message, .number = number, .type = type};
    size_t count = 0;
    for (uint64_t bits; next_number(&walk, &bits);)
        count++;
    return count;
}

void leat_wire_copy_numbers(leat_bytes message, uint32_t number, leat_wire_type type, void *items,
                            size_t count, size_t item_bytes) {
    number_walk walk = {.rest = message, .number = number, .type = type};
    uint64_t bits;
    for (size_t i = 0; i < count && next_number(&walk, &bits); i++)
        memcpy((char *)items + i * item_bytes, &bits, item_bytes);
}
