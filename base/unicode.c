#include "base/unicode.h"

#include "base/alloc.h"
#include "base/error.h"

#include <string.h>

enum {
    BYTE_ORDER_MARK = 0xfeff,
    REPLACEMENT = 0xfffd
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

/* Gives the end of what it wrote: at most three bytes for every two, or for an odd last one. */
static char *from_utf16(const uint8_t *bytes, size_t size_bytes, bool is_big_endian, char *end) {
    for (size_t i = 0; i + 2 <= size_bytes; i += 2) {
        uint32_t code = unit_at(bytes + i, is_big_endian);
        uint32_t next = i + 4 <= size_bytes ? unit_at(bytes + i + 2, is_big_endian) : 0;
        if (code >> 10 == 0x36 && next >> 10 == 0x37) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            i += 2;
        }
        if (i > 0 || code != BYTE_ORDER_MARK)
            end = put_character(end, code >> 11 == 0x1b ? REPLACEMENT : code);
    }
    return size_bytes % 2 ? put_character(end, REPLACEMENT) : end;
}

static char *from_utf8(const uint8_t *bytes, size_t size_bytes, char *end) {
    static const char mark[] = "\xef\xbb\xbf";
    size_t skipped =
        size_bytes >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    return size_bytes > skipped ? mempcpy(end, bytes + skipped, size_bytes - skipped) : end;
}

leat_status leat_decode_text(const uint8_t *bytes, size_t size_bytes, char **text,
                             leat_error *error) {
    bool is_big = size_bytes >= 2 && (unit_at(bytes, true) == BYTE_ORDER_MARK || bytes[0] == 0);
    bool is_little = size_bytes >= 2 && (unit_at(bytes, false) == BYTE_ORDER_MARK || bytes[1] == 0);

    *text = leat_alloc(size_bytes / 2 + 2, is_big || is_little ? 3 : 2);
    if (!*text)
        return leat_out_of_memory(error);
    char *end = is_big || is_little ? from_utf16(bytes, size_bytes, is_big, *text)
                                    : from_utf8(bytes, size_bytes, *text);

    size_t length = strlen(*text);
    if (*text + length == end)
        return LEAT_OK;
    leat_free(*text);
    *text = NULL;
    return LEAT_FAIL(error, LEAT_MALFORMED,
                     "it has a null after %zu bytes; expected text in UTF-8 or UTF-16", length);
}
