#include "graph/formats/text/scanner.h"

#include <string.h>

enum {
    MOST_QUOTED_BYTES = 24
};

const char *leat_scan_ahead(leat_scanner *scan) {
    static const char no_break_space[] = "\xc2\xa0"; /* as text from a web page has */
    for (;;) {
        scan->at += strspn(scan->at, " \t\n\v\f\r");
        if (strncmp(scan->at, no_break_space, strlen(no_break_space)) != 0)
            return scan->at;
        scan->at += strlen(no_break_space);
    }
}

bool leat_scan_try(leat_scanner *scan, const char *token) {
    size_t length = strlen(token);
    if (strncmp(leat_scan_ahead(scan), token, length) != 0)
        return false;

    bool is_word = strchr(LEAT_WORD_CHARACTERS, token[length - 1]);
    if (is_word && strspn(scan->at, LEAT_WORD_CHARACTERS) > length)
        return false;
    scan->at += length;
    return true;
}

leat_status leat_scan_expect(leat_scanner *scan, const char *token) {
    if (leat_scan_try(scan, token))
        return LEAT_OK;

    leat_phrase quoted = {0};
    leat_phrase_append(&quoted, "\"%s\"", token);
    return leat_scan_refuse(scan, quoted.chars);
}

leat_status leat_scan_span(leat_scanner *scan, const char *characters, const char *what,
                           const char **text) {
    size_t length = strspn(scan->at, characters);
    if (length == 0)
        return leat_scan_refuse(scan, what);

    *text = leat_region_string(&scan->graph->region, scan->at, length);
    scan->at += length;
    return *text ? LEAT_OK : leat_out_of_memory(scan->error);
}

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

leat_status leat_scan_refuse(leat_scanner *scan, const char *expected) {
    size_t length = leat_min_size(strcspn(scan->at, "\r\n"), MOST_QUOTED_BYTES);
    while (length > 0 && continues_character(scan->at[length]))
        length--;

    if (length > 0)
        leat_error_set(scan->error, LEAT_MALFORMED, "found \"%.*s\"; expected %s", (int)length,
                       scan->at, expected);
    else
        leat_error_set(scan->error, LEAT_MALFORMED, "the %s ends; expected %s",
                       *scan->at ? "line" : "text", expected);
    leat_scan_blame(scan, scan->at, LEAT_MALFORMED);
    return LEAT_MALFORMED;
}

/* Columns count characters. A line ends with LF, CR LF or CR. */
leat_status leat_scan_blame(const leat_scanner *scan, const char *place, leat_status status) {
    if (status == LEAT_OK || status == LEAT_OUT_OF_MEMORY)
        return status;

    size_t line = 1, column = 1;
    for (const char *at = scan->start; at < place; at++) {
        bool ends_line = *at == '\n' || (*at == '\r' && at[1] != '\n');
        line += ends_line;
        column = ends_line ? 1 : column + !continues_character(*at);
    }
    leat_error_prefix(scan->error, "line %zu, column %zu", line, column);
    return status;
}
