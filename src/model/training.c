#include "model/training.h"

#include "core/numbers.h"

enum { DEFAULT_EPOCHS = 10, DEFAULT_ITERATIONS = 100 };

const tl_training tl_default_training = {.solver = TL_ADAM,
                                         .lr = 0.001,
                                         .schedule = TL_DEFAULT_SCHEDULE,
                                         .momentum_schedule = TL_DEFAULT_MOMENTUM_SCHEDULE,
                                         .regulariser = TL_REGULARISER_L2,
                                         .gradient_scale = 1,
                                         .loss_scale = 65536,
                                         .loss_scale_steps = 2000,
                                         .beta1 = 0.9,
                                         .beta2 = 0.999,
                                         .rho = 0.9,
                                         .epsilon = 1e-8,
                                         .batch = 64,
                                         .accumulate = 1,
                                         .shuffle = true};

const char *const tl_solver_names[] = {"sgd",     "adam",     "nesterov", "adamw", "adamax",
                                       "adagrad", "adadelta", "rmsprop",  "lbfgs", NULL};

static const char *const goal_names[] = {"auto", "min", "max", NULL};
static const char *const stop_rule_names[] = {"no_better", "settled", NULL};
static const char *const keep_names[] = {"auto", "best", "last", NULL};

#define KEY(field, kind) #field, kind, .offset = offsetof(tl_training, field)

const tl_key tl_training_keys[] = {
    {KEY(solver, TL_KEY_CHOICE), .choices = tl_solver_names},
    {KEY(lr, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(schedule, TL_KEY_NAMED), .members = tl_schedule_keys},
    {KEY(weight_decay, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(regulariser, TL_KEY_CHOICE), .choices = tl_regulariser_names},
    {KEY(decoupled_decay, TL_KEY_FLAG)},
    {KEY(gradient_scale, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(clip_norm, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(clip_value, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(loss_scale, TL_KEY_NUMBER), .low = 1, .high = 0x1p32},
    {KEY(loss_scale_steps, TL_KEY_INTEGER), .low = 1, .high = TL_MAX_STEPS},
    {KEY(momentum, TL_KEY_NUMBER), TL_FRACTION},
    {KEY(momentum_schedule, TL_KEY_GROUP), .members = tl_momentum_schedule_keys},
    {KEY(rate_in_velocity, TL_KEY_FLAG)},
    {KEY(next_momentum, TL_KEY_FLAG)},
    {KEY(beta1, TL_KEY_NUMBER), TL_FRACTION},
    {KEY(beta2, TL_KEY_NUMBER), TL_FRACTION},
    {KEY(rho, TL_KEY_NUMBER), TL_FRACTION},
    {KEY(epsilon, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(epsilon_before_correction, TL_KEY_FLAG)},
    {KEY(history, TL_KEY_INTEGER), .low = 1, .high = 4096},
    {KEY(batch, TL_KEY_INTEGER), TL_EXTENT_FROM(1)},
    {KEY(accumulate, TL_KEY_INTEGER), TL_EXTENT_FROM(1)},
    {KEY(steps, TL_KEY_INTEGER), .low = 1, .high = TL_MAX_STEPS},
    {KEY(epochs, TL_KEY_INTEGER), .low = 1, .high = TL_MAX_STEPS},
    {KEY(shuffle, TL_KEY_FLAG)},
    {KEY(data, TL_KEY_TEXT)},
    {KEY(test, TL_KEY_TEXT)},
    {KEY(augment, TL_KEY_TEXT)},
    {KEY(validation, TL_KEY_NUMBER), TL_FRACTION},
    {KEY(validation_data, TL_KEY_TEXT)},
    {KEY(validate_every, TL_KEY_INTEGER), .low = 1, .high = TL_MAX_STEPS},
    {KEY(monitor, TL_KEY_TEXT)},
    {KEY(goal, TL_KEY_CHOICE), .choices = goal_names},
    {KEY(stop_rule, TL_KEY_CHOICE), .choices = stop_rule_names},
    {KEY(patience, TL_KEY_INTEGER), .high = TL_MAX_STEPS},
    {KEY(tolerance, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(keep, TL_KEY_CHOICE), .choices = keep_names},
    {0},
};

talus_status tl_training_check(const tl_training *training) {
    talus_status status = tl_schedule_check(&training->schedule);
    if (status != TALUS_OK)
        return tl_fail_at(status, "schedule");
    status = tl_momentum_schedule_check(&training->momentum_schedule);
    return status == TALUS_OK ? status : tl_fail_at(status, "momentum_schedule");
}

int64_t tl_training_step_items(const tl_training *training) {
    return training->solver == TL_LBFGS ? TL_MAX_STEP_ITEMS : training->batch * training->accumulate;
}

bool tl_training_accumulates(const tl_training *training) {
    return training->accumulate > 1 || training->solver == TL_LBFGS;
}

bool tl_training_shuffles(const tl_training *training) {
    return training->shuffle && training->solver != TL_LBFGS;
}

const tl_schedule *tl_training_plateau(const tl_training *training, int64_t step) {
    const tl_schedule *schedule = tl_schedule_in_force(&training->schedule, step);
    return schedule->type == TL_RATE_PLATEAU ? schedule : NULL;
}

int64_t tl_training_total_steps(const tl_training *training, int64_t items) {
    if (training->steps > 0)
        return training->steps;
    int64_t usual = training->solver == TL_LBFGS ? DEFAULT_ITERATIONS : DEFAULT_EPOCHS;
    int64_t epochs = training->epochs > 0 ? training->epochs : usual, steps;
    return __builtin_mul_overflow(epochs, tl_ceil_div(items, tl_training_step_items(training)), &steps) ? INT64_MAX
                                                                                                        : steps;
}
