/* A run's statistics in a file: a row of CSV, or a line of JSON, for each report. Rows are appended as they come, so
 * the file can be watched. */
#pragma once

#include "train/figures.h"

/* A zeroed log ignores its rows, and may be closed. */
typedef struct tl_log {
    const char *path; /* borrowed */
    bool is_csv;
    talus_figures columns;
} tl_log;

/* Refuses a name that says neither CSV nor JSON lines, or that cannot be written. */
talus_status tl_log_check(const char *path);

/* `columns` has each figure that a row may have, beginning with "step". The file's rows up to `kept_step` stay, and a
 * negative one replaces the file. */
talus_status tl_log_open(tl_log *log, const char *path, const talus_figures *columns, int64_t kept_step);
talus_status tl_log_write(const tl_log *log, const talus_figures *row);
void tl_log_close(tl_log *log);
