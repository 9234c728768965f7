/* The jobs of talus bench that need no model. Each is a cli_command's `run`. */
#pragma once

#include "cli.h"

#include <talus/compute.h>

talus_status cli_bench_triad(const cli_args *args, json_t *result); /* and launch */
talus_status cli_bench_lbfgs(const cli_args *args, json_t *result);
talus_status cli_bench_solve(const cli_args *args, json_t *result);

/* As the common flags say. */
talus_status cli_open_context(const cli_args *args, talus_context **context);
double cli_median(double *values, int count); /* sorts them */
