/* The jobs of talus bench that need no model. Each is a cli_command's `run`. */
#pragma once

#include "cli.h"

talus_status cli_bench_triad(const cli_args *args, json_t *result); /* and launch */
