/* A .safetensors file: a length of 8 bytes, a JSON header of that length, and the data. */
#ifndef LEAT_GRAPH_FORMATS_SAFETENSORS_HEADER_H
#define LEAT_GRAPH_FORMATS_SAFETENSORS_HEADER_H

#include "base/file.h"
#include "devices/tensor.h"

#include <cJSON.h>

#define LEAT_SAFETENSORS_METADATA "__metadata__" /* the one entry that is no tensor */

enum {
    LEAT_SAFETENSORS_LENGTH_BYTES = 8
};

typedef struct leat_safetensors {
    const leat_file *file;
    cJSON *entries; /* free them with cJSON_Delete, whether or not reading succeeds */
    size_t data_offset;
} leat_safetensors;

leat_status leat_safetensors_read(leat_safetensors *header, const leat_file *file,
                                  leat_error *error);

/* The entry's type, and where in the file its elements start; they end within it. */
leat_status leat_safetensors_locate(const leat_safetensors *header, const cJSON *entry,
                                    leat_array *array, size_t *offset, leat_error *error);

/* Whether the tensors fill the data exactly, as the format requires: nothing else shows that bytes
 * have been put in. Call it last, since a fault in one entry has a better message. */
leat_status leat_safetensors_check_whole(const leat_safetensors *header, leat_error *error);

/* Such as "F32". */
const char *leat_safetensors_dtype_name(leat_dtype dtype);

#endif
