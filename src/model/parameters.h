/* The values of a resolved model's parameters, and the solver's state, on the host. The model owns them. */
#pragma once

#include "model/model.h"

/* The scalars of a layer's own parameters, without its statistics. */
int64_t tl_layer_learnt_size(const tl_model *model, const tl_layer *layer);

/* Makes the model's `dtype` f64 if `dtype` is, else f32, converting what it holds. Then draws each parameter that has
 * no values yet, from `progress.seed`. */
talus_status tl_model_initialise(tl_model *model, talus_dtype dtype);

/* The conversion alone, to f32 or f64. */
talus_status tl_model_set_dtype(tl_model *model, talus_dtype dtype);

/* Before a training step is lowered: gives each trainable parameter the states that `training`'s solver needs.
 * Another solver's are dropped, which `notices` hears of. */
talus_status tl_model_prepare_solver(tl_model *model, const tl_notices *notices);

/* Drops the solver's state and the best weights and zeroes `progress`, so that training starts anew from the present
 * values. */
void tl_model_restart(tl_model *model);

/* The first parameter with no values, or NULL. */
const tl_parameter *tl_model_missing_parameter(const tl_model *model);

bool tl_parameter_is_trainable(const tl_model *model, const tl_parameter *parameter);

/* Points `*tensor`, the values or a state of `parameter`, at zeros if it is NULL. */
talus_status tl_parameter_allocate(const tl_model *model, const tl_parameter *parameter, void **tensor);
