/* Each item's highest scores, as `talus predict --top` lists them. */
#pragma once

#include "cli.h"

/* Prints them and adds "predictions" to `result`, or with a `table` writes them to that CSV file. `names` is a list of
 * class names, which may be empty. */
talus_status cli_report_top(const cli_args *args, const talus_data *data, const talus_array_info *output,
                            const json_t *names, const char *table, json_t *result);
