/* Marvin's "train" and "test" sections. What decides the weights goes to the model, and the rest to the job. */
#include "formats/marvin/marvin.h"

#include "core/numbers.h"

typedef enum solver { SGD, ADAM, ADADELTA, ADAGRAD, NAG, RMSPROP } solver;
typedef enum policy { FIXED, STEP, EXP, INV, POLY, SIGMOID, MULTISTEP, CYCLICAL } policy;

typedef struct section_keys {
    const char *path;
    solver solver;
    policy lr_policy;
    int regularizer;
    double momentum, momentum2, delta, rms_decay, weight_decay, base_lr, lr_gamma, lr_power;
    int64_t lr_stepsize, train_iter, max_iter, snapshot_iter, display_iter, test_iter, test_interval;
    tl_integers stepvalue, GPU;
    bool debug_mode;
} section_keys;

static const char *const solver_names[] = {"SGD", "Adam", "AdaDelta", "AdaGrad", "NAG", "RMSprop", NULL};
static const char *const policy_names[] = {"LR_fixed",   "LR_step",      "LR_exp",      "LR_inv", "LR_poly",
                                           "LR_sigmoid", "LR_multistep", "LR_cyclical", NULL};
static const char *const regularizer_names[] = {"L2", "L1", NULL};

#define KEY(field, kind) #field, kind, .offset = offsetof(section_keys, field)
#define STEPS_FROM(least) .low = (least), .high = TL_MAX_STEPS

static const tl_key display_keys[] = {
    {KEY(GPU, TL_KEY_INTEGERS), TL_EXTENT_FROM(-1)},
    {KEY(debug_mode, TL_KEY_FLAG)},
    {KEY(display_iter, TL_KEY_INTEGER), STEPS_FROM(0)},
    {0},
};

static const tl_key solver_keys[] = {
    {KEY(path, TL_KEY_TEXT)},
    {KEY(solver, TL_KEY_CHOICE), .choices = solver_names},
    {KEY(regularizer, TL_KEY_CHOICE), .choices = regularizer_names},
    {KEY(lr_policy, TL_KEY_CHOICE), .choices = policy_names},
    {KEY(momentum, TL_KEY_NUMBER), TL_FRACTION},
    {KEY(momentum2, TL_KEY_NUMBER), TL_FRACTION},
    {KEY(rms_decay, TL_KEY_NUMBER), TL_FRACTION},
    {KEY(delta, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(weight_decay, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(base_lr, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(lr_gamma, TL_KEY_NUMBER), TL_ANY_NUMBER},
    {KEY(lr_power, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(lr_stepsize, TL_KEY_INTEGER), STEPS_FROM(0)},
    {KEY(stepvalue, TL_KEY_INTEGERS), STEPS_FROM(0)},
    {KEY(max_iter, TL_KEY_INTEGER), STEPS_FROM(1)},
    {KEY(train_iter, TL_KEY_INTEGER), TL_EXTENT_FROM(1)},
    {KEY(snapshot_iter, TL_KEY_INTEGER), STEPS_FROM(0)},
    {KEY(test_iter, TL_KEY_INTEGER), TL_EXTENT_FROM(0)},
    {KEY(test_interval, TL_KEY_INTEGER), STEPS_FROM(0)},
    {"GPU_solver", .kind = TL_KEY_CUSTOM},
    {0},
};

static const section_keys default_solver = {.lr_policy = INV,
                                            .momentum = 0.9,
                                            .momentum2 = 0.999,
                                            .delta = 1e-8,
                                            .rms_decay = 0.98,
                                            .weight_decay = 0.0005,
                                            .base_lr = 0.01,
                                            .lr_gamma = 0.0001,
                                            .lr_power = 0.75,
                                            .lr_stepsize = 100000,
                                            .train_iter = 1,
                                            .max_iter = 10000,
                                            .snapshot_iter = 5000,
                                            .display_iter = 100,
                                            .test_iter = 100,
                                            .test_interval = 500};

/* Every key is stated, so that --solver can take another with the file's settings. */
static json_t *solver_json(const section_keys *keys) {
    static const char *const names[] = {"sgd", "adam", "adadelta", "adagrad", "nesterov", "rmsprop"};
    return json_pack("{ss sf sf ss sf sf sf sf sf sb sb sI}", "solver", names[keys->solver], "lr", keys->base_lr,
                     "weight_decay", keys->weight_decay, "regulariser", keys->regularizer ? "l1" : "l2", "momentum",
                     keys->solver == RMSPROP ? 0 : keys->momentum, "beta1", keys->momentum, "beta2", keys->momentum2,
                     "rho", keys->solver == RMSPROP ? keys->rms_decay : keys->momentum, "epsilon", keys->delta,
                     "rate_in_velocity", true, "epsilon_before_correction", true, "steps", (json_int_t)keys->max_iter);
}

static json_t *schedule_json(const tl_marvin *net, const section_keys *keys) {
    static const char *const names[] = {"constant", "step", "exp", "inv", "poly", "sigmoid", "multistep"};
    policy type = keys->lr_policy;
    if (type == CYCLICAL || (type == MULTISTEP && keys->stepvalue.count == 0)) {
        tl_notify(net->reader.lenient->notices, "%s: train: %s, so the rate stays at base_lr",
                  net->reader.model->source,
                  type == CYCLICAL ? "Marvin never implemented LR_cyclical" : "LR_multistep has no \"stepvalue\"");
        type = FIXED;
    }
    return json_pack("{ss sf sf so* so*}", "type", names[type], "gamma", keys->lr_gamma, "power", keys->lr_power,
                     "steps", type == STEP || type == SIGMOID ? json_integer(keys->lr_stepsize) : NULL, "at",
                     type == MULTISTEP ? tl_write_integers(keys->stepvalue.values, keys->stepvalue.count) : NULL);
}

/* Marvin adds up the mean gradients of train_iter batches on each of its GPUs. */
static talus_status accumulate(const tl_marvin *net, const section_keys *keys, json_t *train) {
    int64_t replicas = tl_max(keys->GPU.count, 1), passes = keys->train_iter * replicas;
    if (passes > TL_MAX_EXTENT / tl_marvin_batch(net))
        return tl_fail(TALUS_BAD_INPUT, "a step would take more than 2^30 items; lower train_iter or batch_size");
    if (replicas > 1)
        tl_notify(
            net->reader.lenient->notices,
            "%s: train: the file asks for %lld GPUs, so a step sums the gradients of %lld batches, on however many "
            "devices are used",
            net->reader.model->source, (long long)replicas, (long long)passes);
    TL_TRY(tl_marvin_set(train, "accumulate", json_integer(passes)));
    return tl_marvin_set(train, "gradient_scale", json_real(net->gradient_scale * (double)passes));
}

static talus_status read_section(tl_marvin *net, const char *name, json_t *section, const tl_key *more,
                                 section_keys *keys) {
    net->reader.place = name;
    TL_TRY(tl_marvin_tidy(net->arena, section));
    if (section)
        TL_TRY(tl_read_keys(&net->reader, section, TL_TABLES(display_keys, more), keys));
    tl_integers gpus = keys->GPU.count > 0 ? keys->GPU : (tl_integers){1, (const int64_t[]){0}};
    return tl_marvin_set(net->job, name,
                         json_pack("{sI so sb sI}", "GPU", (json_int_t)gpus.values[0], "GPUs",
                                   tl_write_integers(gpus.values, more == solver_keys ? gpus.count : 1), "debug_mode",
                                   keys->debug_mode, "display_iter", (json_int_t)keys->display_iter));
}

talus_status tl_marvin_solver(tl_marvin *net, json_t *section, json_t *train) {
    section_keys keys = default_solver;
    TL_TRY(read_section(net, "train", section, solver_keys, &keys));
    json_t *job = json_pack("{ss? sI sI sI sI}", "path", keys.path, "max_iter", (json_int_t)keys.max_iter,
                            "snapshot_iter", (json_int_t)keys.snapshot_iter, "test_iter", (json_int_t)keys.test_iter,
                            "test_interval", (json_int_t)keys.test_interval);
    if (json_object_update_new(json_object_get(net->job, "train"), job) != 0 ||
        json_object_update_new(train, solver_json(&keys)) != 0)
        return tl_out_of_memory();
    TL_TRY(tl_marvin_set(train, "schedule", schedule_json(net, &keys)));
    return accumulate(net, &keys, train);
}

talus_status tl_marvin_tester(tl_marvin *net, json_t *section) {
    return read_section(net, "test", section, NULL, &(section_keys){.display_iter = 1});
}
