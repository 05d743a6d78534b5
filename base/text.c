#include "base/text.h"

#include "base/alloc.h"
#include "base/error.h"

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
