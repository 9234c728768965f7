/* A run's report: one page that holds its facts as JSON, and the script and styles beside this file, which draw them.
 * Users' text reaches the page only through that JSON. */
#pragma once

#include "train/figures.h"
#include "train/trainer.h"

#include <jansson.h>

/* What is gathered as the run goes. A zeroed one gathers nothing, and may be closed. */
typedef struct tl_curves {
    json_t *training;   /* [step, loss, rate] */
    json_t *validation; /* {step, figures} */
    int64_t stride;     /* steps between points of `training`; it doubles as they grow many */
    int64_t validations, validation_stride;
} tl_curves;

/* curves.c. Takes over what `earlier` facts, unless NULL, have of the steps up to `step`. */
talus_status tl_curves_open(tl_curves *curves, const json_t *earlier, int64_t step);
void tl_curves_close(tl_curves *curves);
/* Adds the step just taken, unless it is there already. */
talus_status tl_curves_add_step(tl_curves *curves, const tl_training *training, const tl_progress *progress);
talus_status tl_curves_add_validation(tl_curves *curves, int64_t step, const talus_figures *figures);

/* page.c */

talus_status tl_page_check(const char *path);
/* The facts of a page that talus wrote, or NULL. */
json_t *tl_page_read(const char *path);
/* Takes over `facts`, which is NULL if memory ran out. */
talus_status tl_page_write(const char *path, json_t *facts, bool is_final);

/* report.c. The page of a run that is under way, or has stopped before its end, evaluates nothing. */
talus_status tl_report_open(talus_trainer *run);
talus_status tl_report_so_far(talus_trainer *run, talus_stop_reason reason);
/* `trainer` is what the run's was, before it was closed. */
talus_status tl_report_finished(talus_trainer *run, const tl_trainer *trainer);
