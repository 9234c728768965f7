#include "values.h"

#include <stdlib.h>
#include <string.h>

talus_array_info cli_array_info(const talus_array *array) {
    talus_array_info info = {.size = sizeof info};
    talus_array_get_info(array, &info);
    return info;
}

double cli_element(const talus_array_info *array, int64_t index) {
    switch (array->dtype) {
    case TALUS_I64: return (double)((const int64_t *)array->values)[index];
    case TALUS_F64: return ((const double *)array->values)[index];
    default: return ((const float *)array->values)[index];
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the array's rank */
static json_t *list_from(const talus_array_info *array, int axis, int64_t *next) {
    if (axis == array->rank) {
        double value = cli_element(array, (*next)++);
        return array->dtype == TALUS_I64 ? json_integer((json_int_t)value) : cli_json_number(value);
    }
    json_t *list = json_array();
    for (int64_t i = 0; i < array->shape[axis]; i++)
        json_array_append_new(list, list_from(array, axis + 1, next));
    return list;
}

json_t *cli_json_array(const talus_array_info *array) {
    int64_t next = 0;
    return list_from(array, 0, &next);
}

talus_status cli_write_table(const char *path, const json_t *cells, int64_t rows, int64_t columns) {
    size_t count = (size_t)(rows * columns);
    const char **texts = json_array_size(cells) == count ? calloc(count, sizeof *texts) : NULL;
    if (!texts)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    for (size_t i = 0; i < count; i++)
        texts[i] = json_string_value(json_array_get(cells, i));
    talus_status status = talus_table_write(path, texts, rows, columns);
    free((void *)texts);
    return status;
}

const char *cli_text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "none";
}

double cli_number_of(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

int cli_widest_name(const json_t *rows) {
    size_t width = strlen("tensor");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        size_t length = strlen(cli_text_of(json_array_get(rows, i), "name"));
        width = length > width ? length : width;
    }
    return (int)width;
}
