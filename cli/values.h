/* Reading what the library gives: arrays, whose elements are f32, f64 or i64, and descriptions in JSON. */
#pragma once

#include "cli.h"

/* Points into the array. */
talus_array_info cli_array_info(const talus_array *array);
double cli_element(const talus_array_info *array, int64_t index);
/* Nested lists, by axis. */
json_t *cli_json_array(const talus_array_info *array);

const char *cli_text_of(const json_t *object, const char *key); /* "none" if it has none */
double cli_number_of(const json_t *object, const char *key);
/* The width of a column for the "name" of each row. */
int cli_widest_name(const json_t *rows);

/* Writes a list of texts as CSV, row by row. */
talus_status cli_write_table(const char *path, const json_t *cells, int64_t rows, int64_t columns);
