#include "base/encoding.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

enum {
    SPARE_BYTES = 64 /* of room for iconv, which is more than any one character needs */
};

typedef struct byte_order_mark {
    const char *bytes;
    size_t size_bytes;
    const char *encoding;
} byte_order_mark;

/* UTF-32LE's starts with UTF-16LE's, and so comes first. */
static const byte_order_mark marks[] = {
    {"\xef\xbb\xbf", 3, "UTF-8"}, {"\xff\xfe\0\0", 4, "UTF-32LE"}, {"\0\0\xfe\xff", 4, "UTF-32BE"},
    {"\xff\xfe", 2, "UTF-16LE"},  {"\xfe\xff", 2, "UTF-16BE"},
};

static const byte_order_mark *find_mark(const void *bytes, size_t size_bytes) {
    for (const byte_order_mark *mark = marks; mark < marks + LEAT_COUNT_OF(marks); mark++)
        if (size_bytes >= mark->size_bytes && memcmp(bytes, mark->bytes, mark->size_bytes) == 0)
            return mark;
    return NULL;
}

size_t leat_mark_bytes(const void *bytes, size_t size_bytes) {
    const byte_order_mark *mark = find_mark(bytes, size_bytes);
    return mark ? mark->size_bytes : 0;
}

static leat_status refuse_name(const char *name, leat_error *error) {
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "there is no encoding \"%s\"; expected a name that `iconv --list` gives, such "
                     "as cp1252, latin1 or utf-16le",
                     name);
}

leat_status leat_transcoder_init(leat_transcoder *transcoder, const void *start, size_t size_bytes,
                                 const char *name, leat_error *error) {
    const byte_order_mark *mark = find_mark(start, size_bytes);
    *transcoder = (leat_transcoder){.taken_bytes = mark ? mark->size_bytes : 0};
    name = mark ? mark->encoding : name;
    if (!name || strcasecmp(name, "UTF-8") == 0 || strcasecmp(name, "UTF8") == 0)
        return LEAT_OK;
    if (!*name) /* iconv would take the locale's */
        return refuse_name(name, error);

    transcoder->converter = iconv_open("UTF-8", name);
    if ((intptr_t)transcoder->converter == -1)
        return errno == EINVAL ? refuse_name(name, error)
                               : leat_file_error(error, errno, "load the encoding", name);
    transcoder->name = name;
    return LEAT_OK;
}

void leat_transcoder_deinit(leat_transcoder *transcoder) {
    if (transcoder->name)
        iconv_close(transcoder->converter);
    *transcoder = (leat_transcoder){0};
}

leat_status leat_check_encoding(const char *name, leat_error *error) {
    leat_transcoder transcoder;
    LEAT_TRY(leat_transcoder_init(&transcoder, "", 0, name, error));
    leat_transcoder_deinit(&transcoder);
    return LEAT_OK;
}

/* As iconv, into a text that grows. Gives 0 or an errno. */
static int convert(iconv_t converter, char **from, size_t *left_bytes, leat_text *text) {
    int cause = E2BIG;
    while (cause == E2BIG) {
        size_t room = *left_bytes + SPARE_BYTES;
        char *to = leat_text_extend(text, room);
        if (!to)
            return ENOMEM;
        cause = iconv(converter, from, left_bytes, &to, &room) == SIZE_MAX ? errno : 0;
        text->length -= room;
    }
    return cause;
}

leat_status leat_transcode(leat_transcoder *transcoder, const void *bytes, size_t size_bytes,
                           bool is_last, leat_text *text, leat_error *error) {
    if (!transcoder->name) {
        leat_text_add(text, bytes, size_bytes);
        transcoder->taken_bytes += size_bytes;
        return text->failed ? leat_out_of_memory(error) : LEAT_OK;
    }

    char *from = (char *)bytes;
    size_t left_bytes = size_bytes;
    int cause = convert(transcoder->converter, &from, &left_bytes, text);
    transcoder->taken_bytes += size_bytes - left_bytes;
    if (cause == 0 && is_last) /* some encodings hold a letter back, in case an accent follows */
        cause = convert(transcoder->converter, NULL, &left_bytes, text);

    if (cause == ENOMEM)
        return leat_out_of_memory(error);
    if (cause == EILSEQ)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it is not %s text, from byte %zu",
                         transcoder->name, transcoder->taken_bytes);
    if (cause == EINVAL && is_last)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it is truncated: it ends within a character of %s",
                         transcoder->name);
    return LEAT_OK;
}

static leat_status decode_whole(const uint8_t *bytes, size_t size_bytes, leat_text *text,
                                leat_error *error) {
    leat_transcoder transcoder;
    LEAT_TRY(leat_transcoder_init(&transcoder, bytes, size_bytes, NULL, error));
    size_t mark_bytes = transcoder.taken_bytes;
    leat_status status = leat_transcode(&transcoder, mark_bytes ? bytes + mark_bytes : bytes,
                                        size_bytes - mark_bytes, true, text, error);
    leat_transcoder_deinit(&transcoder);
    LEAT_TRY(status);

    size_t length = strnlen(text->chars, text->length);
    if (length == text->length)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_MALFORMED,
                     "it has a null after %zu bytes; expected text in UTF-8, or in UTF-16 with a "
                     "byte order mark",
                     length);
}

leat_status leat_decode_text(const uint8_t *bytes, size_t size_bytes, char **text,
                             leat_error *error) {
    leat_text decoded = {0};
    leat_status status = decode_whole(bytes, size_bytes, &decoded, error);
    if (status == LEAT_OK)
        return leat_text_finish(&decoded, text, error);
    leat_free(decoded.chars);
    *text = NULL;
    return status;
}
