#include "base/text.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

void leat_text_append(leat_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    if (length < 0 ||
        !leat_reserve(&text->chars, &text->capacity, text->length + (size_t)length + 1, 1)) {
        text->failed = true;
        return;
    }

    va_start(arguments, format);
    vsnprintf(text->chars + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

char *leat_text_extend(leat_text *text, size_t size_bytes) {
    if (size_bytes >= text->capacity - text->length &&
        !leat_reserve(&text->chars, &text->capacity,
                      leat_saturating_add(text->length + 1, size_bytes), 1)) {
        text->failed = true;
        return NULL;
    }
    text->length += size_bytes;
    return text->chars + text->length - size_bytes;
}

void leat_text_add(leat_text *text, const void *bytes, size_t size_bytes) {
    char *room = leat_text_extend(text, size_bytes);
    if (room && size_bytes > 0)
        memcpy(room, bytes, size_bytes);
}

/* The bytes of the character that starts there, or 0 if they are not UTF-8. */
static int character_length(const unsigned char *bytes) {
    static const uint32_t least_by_length[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    int length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }

    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code < least_by_length[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

bool leat_is_utf8(const char *string) {
    int length = 1;
    while (*string && (length = character_length((const unsigned char *)string)) > 0)
        string += length;
    return length > 0;
}

void leat_text_escape(leat_text *text, const char *string, leat_dialect dialect) {
    const char *backslash = dialect == LEAT_DIALECT_LINE ? "" : "\\";
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        int length = character_length(at);
        bool is_control = *at < ' ' || *at == 0x7f;

        if (is_control && dialect == LEAT_DIALECT_JSON)
            leat_text_append(text, "\\u%04x", *at);
        else if (is_control || length == 0)
            leat_text_append(text, "%s\\x%02x", backslash, *at);
        else if (*at == '&' && dialect == LEAT_DIALECT_DOT) /* it would start an HTML entity */
            leat_text_append(text, "&amp;");
        else if (*at == '"' || *at == '\\')
            leat_text_append(text, "%s%c", backslash, *at);
        else
            leat_text_add(text, at, (size_t)length);
        at += length > 0 ? length : 1;
    }
    leat_text_append(text, "%s", "");
}

leat_status leat_text_finish(leat_text *text, char **string, leat_error *error) {
    leat_text_append(text, "%s", ""); /* an empty text has no buffer yet */
    leat_text finished = *text;
    *text = (leat_text){0};

    *string = finished.failed ? NULL : finished.chars;
    if (*string)
        return LEAT_OK;
    leat_free(finished.chars);
    return leat_out_of_memory(error);
}

void leat_phrase_append(leat_phrase *phrase, const char *format, ...) {
    static const char ellipsis[] = "...";
    size_t length = strlen(phrase->chars);
    size_t room = sizeof phrase->chars - length;

    va_list arguments;
    va_start(arguments, format);
    int wanted = vsnprintf(phrase->chars + length, room, format, arguments);
    va_end(arguments);

    if (wanted < 0 || (size_t)wanted >= room)
        memcpy(phrase->chars + sizeof phrase->chars - sizeof ellipsis, ellipsis, sizeof ellipsis);
}
