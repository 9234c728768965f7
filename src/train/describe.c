#include "train/describe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *tl_json_number(double value) {
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 1e15 ? json_integer((json_int_t)value) : json_real(value);
}

json_t *tl_json_text(const char *text) {
    json_t *string = text ? json_string(text) : json_null();
    char *plain = string || !text ? NULL : strdup(text);
    for (char *at = plain; at && *at; at++)
        if ((unsigned char)*at > 0x7F)
            *at = '?';
    string = plain ? json_string(plain) : string;
    free(plain);
    return string;
}

json_t *tl_json_shape(const tl_shape *shape) {
    json_t *list = json_array();
    for (int axis = 0; axis < shape->rank; axis++)
        json_array_append_new(list, json_integer(shape->dims[axis]));
    return list;
}

talus_status tl_give_json(json_t *description, char **json) {
    *json = json_dumps(description, JSON_COMPACT);
    json_decref(description);
    return *json ? TALUS_OK : tl_out_of_memory();
}

tl_summary tl_summarise(const tl_array *array) {
    int64_t count = tl_shape_count(&array->shape), finite = 0;
    double least = INFINITY, most = -INFINITY, sum = 0, magnitudes = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = tl_element_get(array->data, array->dtype, i);
        if (!isfinite(value))
            continue;
        least = value < least ? value : least;
        most = value > most ? value : most;
        sum += value;
        magnitudes += fabs(value);
        finite++;
    }
    if (finite == 0)
        return (tl_summary){NAN, NAN, NAN, NAN, count};
    return (tl_summary){least, most, sum / (double)finite, magnitudes / (double)finite, count - finite};
}
