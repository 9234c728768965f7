#include "train/target.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/os/machine.h"
#include "dist/devices.h"

static const double long_job_seconds = 60;

static talus_status settle_on(tl_device *device, const talus_model_options *options, const tl_notices *notices,
                              tl_target *target) {
    static const tl_choice choices[] = {[TALUS_TUNE_AUTO] = TL_CHOOSE_KNOWN,
                                        [TALUS_TUNE_ALWAYS] = TL_CHOOSE_BY_TIMING,
                                        [TALUS_TUNE_DETERMINISTIC] = TL_CHOOSE_BY_RULE};
    while (options->dtype == TALUS_F64 && !device->has_f64) {
        tl_set_message("%s (%s) has no f64 arithmetic; use f32, or the device cpu", device->name, device->model);
        TL_TRY(tl_device_step_down(options->device, notices, &device));
    }
    *target = (tl_target){.device = device,
                          .dtype = options->dtype,
                          .planning = {.choice = choices[options->tuning], .threads = (int)options->threads},
                          .may_tune = options->tuning == TALUS_TUNE_AUTO};
    target->planning.trusts_kernels = options->trust_kernels;
    target->planning.tf32 = options->tf32 && options->dtype == TALUS_F32 && device->cuda_arch >= 80;
    if (options->tf32 && options->dtype == TALUS_F32 && !target->planning.tf32)
        tl_notify(notices, "tf32 is for NVIDIA cards from sm_80 on; %s computes in f32", device->name);
    if ((options->dtype == TALUS_BF16 || options->dtype == TALUS_F16) && device->kind == TL_CPU) {
        /* Tensors stay f32 even so, and only large products round their operands. */
        target->planning.tf32 = options->dtype == TALUS_BF16 && device->has_bf16;
        if (!target->planning.tf32)
            tl_notify(notices, "%s is for GPUs%s; the CPU computes in f32", tl_dtype_name(options->dtype),
                      options->dtype == TALUS_BF16 ? " and processors with AVX-512 BF16" : "");
        target->dtype = TALUS_F32;
    }
    return TALUS_OK;
}

talus_status tl_target_open_at(const talus_model_options *options, int place, const tl_notices *notices,
                               tl_target *target) {
    tl_label own;
    tl_device *device = NULL;
    TL_TRY(tl_device_for_place(options->device, place, &own));
    TL_TRY(tl_device_open(own.text[0] ? own.text : options->device, notices, &device));
    return settle_on(device, options, notices, target);
}

void tl_target_share_processors(tl_target *target, const talus_model_options *options, int sharers) {
    if (!options->threads && target->device->kind == TL_CPU)
        target->planning.threads = (int)tl_max(target->device->processors / sharers, 1);
}

talus_status tl_target_open(const talus_model_options *options, const tl_notices *notices, tl_target *target) {
    const talus_ranks *ranks = options->ranks;
    TL_TRY(tl_target_open_at(options, ranks ? ranks->place : 0, notices, target));
    if (ranks)
        tl_target_share_processors(target, options, ranks->sharers);
    return TALUS_OK;
}

bool tl_target_step_down(talus_status status, const talus_model_options *options, const tl_notices *notices,
                         tl_target *target) {
    tl_device *device = target->device;
    return status == TALUS_NO_DEVICE && tl_device_step_down(options->device, notices, &device) == TALUS_OK &&
           settle_on(device, options, notices, target) == TALUS_OK;
}

talus_dtype tl_target_real(const tl_target *target) {
    return target->dtype == TALUS_F64 ? TALUS_F64 : TALUS_F32;
}

/* Each weight is multiplied and added once for each position of its layer, forwards and twice backwards. */
double tl_step_operations(const tl_model *network) {
    double operations = 0;
    for (int i = 0; i < network->parameter_count; i++) {
        const tl_shape *output = &network->layers[network->parameters[i].layer].shape;
        operations +=
            6 * (double)network->parameters[i].count * (double)tl_shape_count(output) / (double)output->dims[0];
    }
    return operations;
}

void tl_target_tune_for(tl_target *target, const tl_model *network, int64_t steps) {
    /* Rough figures: only the order of magnitude matters. */
    const double core_rate = 4e10, multiprocessor_rate = 2e11, launch_seconds = 2e-5;
    const tl_device *device = target->device;
    int threads = target->planning.threads ? target->planning.threads : device->processors;
    double rate = device->kind == TL_CPU ? core_rate * threads : multiprocessor_rate * device->processors;
    double step_seconds = launch_seconds + tl_step_operations(network) * (double)network->training.batch / rate;
    if (target->may_tune && step_seconds * (double)steps > long_job_seconds)
        target->planning.choice = TL_CHOOSE_BY_TIMING;
}

static talus_status check_room(const tl_model *network, double needed, const char *place, size_t available) {
    if (needed <= (double)available)
        return TALUS_OK;
    return tl_fail(
        TALUS_OUT_OF_MEMORY,
        "%s: training its %lld parameters needs at least %s of %s memory, and %s is free; use a smaller model",
        network->source, (long long)tl_model_size(network), tl_bytes_label(needed).text, place,
        tl_bytes_label((double)available).text);
}

talus_status tl_target_check_training(const tl_target *target, const tl_model *network) {
    const char *names[TL_MAX_STATES];
    tl_device *device = target->device;
    double kept = (double)tl_model_size(network) * (double)tl_dtype_size(tl_target_real(target)) *
                  (1 + tl_solver_states(&network->training, names));
    /* The host holds the model, and a second copy that is checked before it replaces the first. */
    TL_TRY(check_room(network, kept * (device->kind == TL_CPU ? 3 : 2), "host", tl_available_memory()));
    return check_room(network, kept, device->name, device->backend->available_bytes(device));
}

talus_status tl_target_check_bytes(const tl_target *target, const tl_model *network, int64_t batch, double bytes) {
    /* Asking costs more than a small allocation, which reports its own failure. */
    const double worth_asking = 64 << 20;
    tl_device *device = target->device;
    double available = bytes < worth_asking ? bytes : (double)device->backend->available_bytes(device);
    if (bytes <= available)
        return TALUS_OK;
    return tl_fail(TALUS_OUT_OF_MEMORY,
                   "%s: a batch of %lld needs %s of memory on %s, and %s is free; use a smaller %s", network->source,
                   (long long)batch, tl_bytes_label(bytes).text, device->name, tl_bytes_label(available).text,
                   batch > 1 ? "batch or model" : "model");
}
