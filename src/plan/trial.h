/* A graph with made-up data, for checking kernels. Two trials built by the same calls have the same data, whatever
 * their types. Each tensor is one slot, with a copy on the host in f64. */
#pragma once

#include "ops/ops.h"
#include "plan/plan.h"

typedef enum tl_trial_role { TL_TRIAL_INPUT, TL_TRIAL_INDICES, TL_TRIAL_OUTPUT } tl_trial_role;

typedef struct tl_trial_tensor {
    tl_trial_role role;
    tl_value *value;
    const char *origin;
    double *elements;
} tl_trial_tensor;

typedef struct tl_trial {
    tl_graph *graph; /* the plan's, once there is one */
    talus_dtype storage;
    int tensor_count;
    tl_trial_tensor *tensors;
    tl_plan *plan;
    tl_device *device;
} tl_trial;

/* `storage` is any floating type. The caller releases the trial, whatever happens after. */
talus_status tl_trial_begin(tl_trial *trial, talus_dtype storage);
void tl_trial_release(tl_trial *trial);

/* Random numbers in (-1, 1) that bf16 and f16 hold exactly. */
tl_value *tl_trial_input(tl_trial *trial, tl_shape shape);
/* Random whole numbers below `limit`. */
tl_value *tl_trial_indices(tl_trial *trial, talus_dtype dtype, tl_shape shape, int64_t limit);
/* Gives the elements that runs will fill. */
double *tl_trial_output(tl_trial *trial, tl_value *value);

talus_status tl_trial_plan(tl_trial *trial, tl_device *device, const tl_plan_options *options);
/* Uploads every tensor, with NaN in the outputs, runs `times` times, and downloads every tensor. */
talus_status tl_trial_run(tl_trial *trial, int times);

/* Fails, naming the origin and the element, if an output is further from `expected`'s than rounding explains. */
talus_status tl_trial_compare(const tl_trial *trial, const tl_trial *expected);
