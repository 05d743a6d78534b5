#include "base/unicode.h"

#include "base/alloc.h"
#include "base/error.h"

#include <string.h>

enum {
    BYTE_ORDER_MARK = 0xfeff,
    REPLACEMENT = 0xfffd,
    HIGH_SURROGATE = 0x36, /* the top six bits of each half of a pair */
    LOW_SURROGATE = 0x37
};

static char *put_character(char *end, uint32_t code) {
    static const uint8_t marks[] = {0x00, 0xc0, 0xe0, 0xf0};
    int extra_count = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(marks[extra_count] | code >> 6 * extra_count);
    while (extra_count-- > 0)
        *end++ = (char)(0x80 | (code >> 6 * extra_count & 0x3f));
    return end;
}

static uint32_t unit_at(const uint8_t *bytes, bool is_big_endian) {
    return (uint32_t)bytes[!is_big_endian] << 8 | bytes[is_big_endian];
}

leat_encoding leat_find_encoding(const uint8_t *bytes, size_t size_bytes, size_t *mark_bytes) {
    static const char mark[] = "\xef\xbb\xbf";
    *mark_bytes = 0;
    if (size_bytes >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0)
        *mark_bytes = strlen(mark);
    if (size_bytes < 2 || *mark_bytes > 0)
        return LEAT_UTF8;

    if (unit_at(bytes, true) == BYTE_ORDER_MARK || unit_at(bytes, false) == BYTE_ORDER_MARK)
        *mark_bytes = 2;
    if (unit_at(bytes, true) == BYTE_ORDER_MARK || bytes[0] == 0)
        return LEAT_UTF16_BIG;
    return *mark_bytes > 0 || bytes[1] == 0 ? LEAT_UTF16_LITTLE : LEAT_UTF8;
}

size_t leat_from_utf16(const uint8_t *bytes, size_t size_bytes, leat_encoding encoding,
                       bool is_last, char **end) {
    bool is_big = encoding == LEAT_UTF16_BIG;
    size_t i = 0;
    for (; i + (is_last ? 2 : 4) <= size_bytes; i += 2) {
        uint32_t code = unit_at(bytes + i, is_big);
        uint32_t next = i + 4 <= size_bytes ? unit_at(bytes + i + 2, is_big) : 0;
        if (code >> 10 == HIGH_SURROGATE && next >> 10 == LOW_SURROGATE) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            i += 2;
        }
        bool is_half = code >> 10 == HIGH_SURROGATE || code >> 10 == LOW_SURROGATE;
        *end = put_character(*end, is_half ? REPLACEMENT : code);
    }
    if (is_last && i < size_bytes)
        *end = put_character(*end, REPLACEMENT);
    return is_last ? size_bytes : i;
}

leat_status leat_decode_text(const uint8_t *bytes, size_t size_bytes, char **text,
                             leat_error *error) {
    size_t mark_bytes;
    leat_encoding encoding = leat_find_encoding(bytes, size_bytes, &mark_bytes);
    char *end = *text = leat_alloc(size_bytes / 2 + 2, encoding == LEAT_UTF8 ? 2 : 3);
    if (!*text)
        return leat_out_of_memory(error);

    if (encoding != LEAT_UTF8)
        leat_from_utf16(bytes + mark_bytes, size_bytes - mark_bytes, encoding, true, &end);
    else if (size_bytes > mark_bytes)
        end = mempcpy(end, bytes + mark_bytes, size_bytes - mark_bytes);

    size_t length = strlen(*text);
    if (*text + length == end)
        return LEAT_OK;
    leat_free(*text);
    *text = NULL;
    return LEAT_FAIL(error, LEAT_MALFORMED,
                     "it has a null after %zu bytes; expected text in UTF-8 or UTF-16", length);
}
