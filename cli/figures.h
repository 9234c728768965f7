/* The library's named figures, for people and as JSON. */
#pragma once

#include "cli.h"

/* An object of the figures whose names begin with `prefix`, less that. A figure by class is a list, and its mean is
 * "mean_" and its name. */
json_t *cli_json_figures(const talus_figures *figures, const char *prefix);

/* The plain numbers among the same figures, as "accuracy 91.20%; loss 0.2514", with no end of line. */
void cli_print_figures(const cli_args *args, const talus_figures *figures, const char *prefix);
/* A table of the figures by class, and the confusion matrix, for each classifier. */
void cli_print_classes(const cli_args *args, const talus_figures *figures, const talus_model_info *model);
