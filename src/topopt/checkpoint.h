/* A checkpoint is a safetensors file. Version 1 has the metadata "talus.topopt" (the version) and "problem" (its JSON),
 * and the f64 arrays "stage", "design" [z, y, x] and "displacements" [cases, axes, z, y, x], with y upwards. */
#pragma once

#include "topopt/optimiser.h"

/* The state of a run on the host. A zeroed one is empty; the holder releases it. */
typedef struct tl_snapshot {
    tl_design_stage stage;
    double *field;         /* the design, or for output the density */
    double *displacements; /* a vector for each load case, or NULL */
} tl_snapshot;

talus_status tl_snapshot_make(const tl_structure *structure, bool with_displacements, tl_snapshot *snapshot);
void tl_snapshot_release(tl_snapshot *snapshot);

talus_status tl_checkpoint_write(const char *path, const tl_structure *structure, const tl_snapshot *snapshot);
/* Tells `notices` how the problem differs from the saved one. */
talus_status tl_checkpoint_read(const char *path, const tl_structure *structure, const tl_notices *notices,
                                tl_snapshot *snapshot);
