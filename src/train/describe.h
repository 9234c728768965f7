/* What the calls that answer in JSON share. Each gives a new reference, or NULL when memory runs out. */
#pragma once

#include "core/array.h"

#include <jansson.h>

/* Whole numbers are written as such, and those that are not finite as null. */
json_t *tl_json_number(double value);
/* NULL gives null, and bytes that are not UTF-8 become question marks. */
json_t *tl_json_text(const char *text);
json_t *tl_json_shape(const tl_shape *shape);

/* Takes over `description`, which may be NULL, and gives its text for talus_free. */
talus_status tl_give_json(json_t *description, char **json);

/* Of an array's finite elements; NaN if it has none. */
typedef struct tl_summary {
    double least, most, mean, mean_magnitude;
    int64_t not_finite;
} tl_summary;

tl_summary tl_summarise(const tl_array *array);
