/* A run's figures as an event file for TensorBoard. Records are appended as they come, so the file can be watched. */
#pragma once

#include "train/figures.h"

/* Zeroed, it ignores its rows, and may be closed. */
typedef struct tl_events {
    tl_text path;
} tl_events;

/* Makes the folder, and a new file in it. TensorBoard then drops what older files there say of steps after `step`. */
talus_status tl_events_open(tl_events *events, const char *folder, int64_t step);
/* "loss" is tagged "GROUP/loss", but "validation.loss" always "validation/loss". */
talus_status tl_events_write(const tl_events *events, int64_t step, const char *group, const talus_figures *row);
void tl_events_close(tl_events *events);
