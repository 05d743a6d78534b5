/* The metadata of Arrow's types: a count of entries, then each key and value after its length, all
 * int32. */
#ifndef LEAT_JOBS_ARROW_METADATA_H
#define LEAT_JOBS_ARROW_METADATA_H

#include "jobs/arrow/type.h"

#include <cJSON.h>

/* SIZE_MAX if a length is negative. */
size_t leat_arrow_measure_metadata(const char *metadata);

/* The name of the extension type that it stores; mostly that is empty. */
leat_phrase leat_arrow_extension(const leat_arrow_type *type);
bool leat_arrow_is_extension(const leat_arrow_type *type, const char *name);

/* The entry's value as JSON, for the caller to free; NULL if it is absent, or not JSON. */
leat_status leat_arrow_read_entry(const leat_arrow_type *type, const char *key, cJSON **value,
                                  leat_error *error);

/* Sets `tensor` to the shape of each value, if the type is the fixed-shape tensor. */
leat_status leat_arrow_read_tensor_shape(leat_arrow_type *type, leat_region *region,
                                         leat_error *error);

/* Gives the type metadata of one entry. False when memory runs out. */
bool leat_arrow_set_entry(leat_arrow_type *type, const char *key, const char *value,
                          leat_region *region);

#endif
