#include "kernels/ops/elementwise/string_cast.h"

#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* With eight digits, as ONNX Runtime writes it, and with a point whatever the locale. */
static char *put_real(char *to, double number) {
    if (!isfinite(number))
        return stpcpy(to, isnan(number) ? "NaN" : number < 0 ? "-INF" : "INF");

    char local[LEAT_LONGEST_NUMBER];
    snprintf(local, sizeof local, "%.8g", number);
    size_t whole_length = strspn(local, "-+e0123456789");
    const char *fraction = strpbrk(local + whole_length, "0123456789");
    to = mempcpy(to, local, whole_length);
    return fraction ? stpcpy(stpcpy(to, "."), fraction) : to;
}

static leat_status spell(const leat_work *work, const leat_array *from, size_t index,
                         const char **string) {
    char text[LEAT_LONGEST_NUMBER], *end;
    if (leat_dtype_in(from->dtype, LEAT_INTEGERS | LEAT_ONLY(LEAT_BOOL))) {
        uint64_t bits = (uint64_t)leat_load_int64(from->dtype, from->data, index);
        bool is_negative = from->dtype != LEAT_UINT64 && (int64_t)bits < 0;
        end = leat_put_whole(text, is_negative ? -bits : bits, is_negative);
    } else {
        end = put_real(text, leat_load_double(from->dtype, from->data, index));
    }

    *string = leat_store_text(work->store, text, (size_t)(end - text));
    return *string ? LEAT_OK : leat_out_of_memory(work->error);
}

static leat_status parse(const leat_work *work, const char *string, const leat_array *to,
                         size_t index) {
    leat_number number;
    const char *start = string + strspn(string, " ");
    const char *end = leat_scan_number(start, start + strlen(start), '.', &number);
    if (!end || end[strspn(end, " ")])
        return LEAT_REFUSE(work, "cannot cast \"%.40s\" to %s; expected a number", string,
                           leat_dtype_name(to->dtype));

    if (number.is_whole && leat_dtype_in(to->dtype, LEAT_INTEGERS))
        leat_store_int64(to->dtype, to->data, index,
                         (int64_t)(signbit(number.real) ? -number.magnitude : number.magnitude));
    else
        leat_store_double(to->dtype, to->data, index, number.real);
    return LEAT_OK;
}

leat_status leat_cast_strings(const leat_work *work, const leat_array *from, const leat_array *to,
                              leat_span span) {
    for (size_t i = span.begin; i < span.end; i++)
        LEAT_TRY(to->dtype == LEAT_STRING ? spell(work, from, i, (const char **)to->data + i)
                                          : parse(work, ((const char **)from->data)[i], to, i));
    return LEAT_OK;
}
