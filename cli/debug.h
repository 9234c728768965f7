/* Debug mode: each layer's time and magnitude. */
#pragma once

#include "cli.h"

/* Examines the trainer's next step, and prints that as a result. The report is appended to `reports` unless that is
 * NULL. */
talus_status cli_print_debug(const cli_args *args, talus_trainer *trainer, json_t *reports);
