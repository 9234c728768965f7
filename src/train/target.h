/* Where and how a model computes, and whether it has the memory to. */
#pragma once

#include "model/model.h"
#include "plan/plan.h"

#include <talus/talus.h>

typedef struct tl_target {
    tl_device *device;
    talus_dtype dtype; /* of the arithmetic, as this device will do it */
    tl_plan_options planning;
    bool may_tune; /* whether a long job should time its kernels */
} tl_target;

/* Leaves `target` alone on failure. */
talus_status tl_target_open(const talus_model_options *options, const tl_notices *notices, tl_target *target);
/* The same for the device at `place` in the options' list. */
talus_status tl_target_open_at(const talus_model_options *options, int place, const tl_notices *notices,
                               tl_target *target);
/* Unless the options give a number of threads, leaves it its part of the processors. */
void tl_target_share_processors(tl_target *target, const talus_model_options *options, int sharers);
/* If `status` says that a device which "auto" chose cannot do the work, moves to the next device and gives true: the
 * caller should then try again. */
bool tl_target_step_down(talus_status status, const talus_model_options *options, const tl_notices *notices,
                         tl_target *target);

/* The type of master weights, losses and outputs. */
talus_dtype tl_target_real(const tl_target *target);

/* Roughly, of training on one item. */
double tl_step_operations(const tl_model *network);

/* Has kernels chosen by timing if `steps` training steps of the network look long enough to repay that. */
void tl_target_tune_for(tl_target *target, const tl_model *network, int64_t steps);

/* Refuses a resolved network whose parameters and solver state could not be trained here, allocating nothing. */
talus_status tl_target_check_training(const tl_target *target, const tl_model *network);
/* Refuses `bytes` that the device does not have. */
talus_status tl_target_check_bytes(const tl_target *target, const tl_model *network, int64_t batch, double bytes);
