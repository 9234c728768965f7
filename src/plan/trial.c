#include "plan/trial.h"

#include "core/dtype.h"
#include "core/random.h"

#include <math.h>
#include <stdlib.h>

talus_status tl_trial_begin(tl_trial *trial, talus_dtype storage) {
    *trial = (tl_trial){.graph = tl_graph_create(storage == TALUS_F64 ? TALUS_F64 : TALUS_F32), .storage = storage};
    return trial->graph ? TALUS_OK : tl_out_of_memory();
}

void tl_trial_release(tl_trial *trial) {
    if (trial->plan)
        tl_plan_destroy(trial->plan);
    else
        tl_graph_destroy(trial->graph);
    *trial = (tl_trial){0};
}

static tl_trial_tensor *add_tensor(tl_trial *trial, tl_trial_role role, talus_dtype dtype, tl_shape shape) {
    tl_graph *graph = trial->graph;
    tl_value *value = tl_graph_external(graph, dtype, shape);
    double *elements = value ? tl_graph_alloc(graph, (size_t)value->count, sizeof(double)) : NULL;
    if (!elements)
        return NULL;
    trial->tensors = tl_arena_grow(&graph->arena, trial->tensors, (size_t)trial->tensor_count, sizeof(tl_trial_tensor));
    if (!trial->tensors) {
        trial->tensor_count = 0;
        return tl_graph_fail(graph, TALUS_OUT_OF_MEMORY, "out of memory");
    }
    trial->tensors[trial->tensor_count] = (tl_trial_tensor){role, value, graph->origin, elements};
    return &trial->tensors[trial->tensor_count++];
}

static double draw(const tl_trial_tensor *tensor, int64_t i) {
    return talus_unit_interval(tl_scramble(tl_scramble((uint32_t)tensor->value->slot + 1) + (uint32_t)i));
}

tl_value *tl_trial_input(tl_trial *trial, tl_shape shape) {
    tl_trial_tensor *tensor = add_tensor(trial, TL_TRIAL_INPUT, trial->storage, shape);
    for (int64_t i = 0; tensor && i < tensor->value->count; i++)
        tensor->elements[i] = tl_from_f16(tl_to_f16(tl_from_bf16(tl_to_bf16((float)(1.99 * (draw(tensor, i) - 0.5))))));
    return tensor ? tensor->value : NULL;
}

tl_value *tl_trial_indices(tl_trial *trial, talus_dtype dtype, tl_shape shape, int64_t limit) {
    tl_trial_tensor *tensor = add_tensor(trial, TL_TRIAL_INDICES, dtype, shape);
    for (int64_t i = 0; tensor && i < tensor->value->count; i++)
        tensor->elements[i] = floor(draw(tensor, i) * (double)limit);
    return tensor ? tensor->value : NULL;
}

double *tl_trial_output(tl_trial *trial, tl_value *value) {
    if (!value)
        return NULL;
    talus_dtype dtype = tl_dtype_is_float(value->dtype) ? value->dtype : trial->graph->real;
    tl_trial_tensor *tensor = add_tensor(trial, TL_TRIAL_OUTPUT, dtype, value->shape);
    if (!tensor)
        return NULL;
    tl_assign(trial->graph, tensor->value, value);
    return tensor->elements;
}

talus_status tl_trial_plan(tl_trial *trial, tl_device *device, const tl_plan_options *options) {
    trial->device = device;
    talus_status status = tl_plan_create(trial->graph, device, options, &trial->plan);
    if (status != TALUS_OK)
        *trial = (tl_trial){0};
    return status;
}

static talus_status transfer(const tl_trial *trial, tl_stream *stream, const tl_trial_tensor *tensor, tl_buffer buffer,
                             bool up) {
    const tl_backend *backend = trial->device->backend;
    const tl_value *value = tensor->value;
    void *host = malloc(tl_value_bytes(value));
    if (!host)
        return tl_out_of_memory();
    talus_status status = TALUS_OK;
    if (up) {
        for (int64_t i = 0; tensor->role == TL_TRIAL_OUTPUT && i < value->count; i++)
            tensor->elements[i] = NAN;
        tl_convert(host, value->dtype, tensor->elements, TALUS_F64, value->count);
        status = backend->upload(stream, buffer, 0, host, tl_value_bytes(value));
    } else if ((status = backend->download(stream, host, buffer, 0, tl_value_bytes(value))) == TALUS_OK) {
        tl_convert(tensor->elements, TALUS_F64, host, value->dtype, value->count);
    }
    free(host);
    return status;
}

static talus_status run_in(tl_trial *trial, int times, tl_buffer *slots, tl_stream **stream, tl_runner **runner) {
    const tl_backend *backend = trial->device->backend;
    TL_TRY(backend->open_stream(trial->device, stream));
    for (int i = 0; i < trial->tensor_count; i++) {
        TL_TRY(backend->allocate(trial->device, tl_value_bytes(trial->tensors[i].value), &slots[i]));
        TL_TRY(transfer(trial, *stream, &trial->tensors[i], slots[i], true));
    }
    TL_TRY(tl_runner_create(trial->plan, *stream, slots, runner));
    TL_TRY(tl_runner_run(*runner, times));
    for (int i = 0; i < trial->tensor_count; i++)
        TL_TRY(transfer(trial, *stream, &trial->tensors[i], slots[i], false));
    return TALUS_OK;
}

talus_status tl_trial_run(tl_trial *trial, int times) {
    tl_buffer *slots = calloc((size_t)trial->tensor_count + 1, sizeof *slots);
    if (!slots)
        return tl_out_of_memory();
    tl_stream *stream = NULL;
    tl_runner *runner = NULL;
    talus_status status = run_in(trial, times, slots, &stream, &runner);
    tl_runner_destroy(runner);
    trial->device->backend->close_stream(stream);
    for (int i = 0; i < trial->tensor_count; i++)
        trial->device->backend->release(trial->device, slots[i]);
    free(slots);
    return status;
}

talus_status tl_trial_compare(const tl_trial *trial, const tl_trial *expected) {
    /* As a share of the tensor's largest element. bf16 rounds to 1 part in 256 and f16 in 2048, and either may do so a
     * few times. */
    double tolerance = trial->storage == TALUS_F64   ? 1e-12
                       : trial->storage == TALUS_F32 ? 2e-5
                       : trial->storage == TALUS_F16 ? 2e-3
                                                     : 1.5e-2;
    for (int t = 0; t < trial->tensor_count; t++) {
        const tl_trial_tensor *tensor = &trial->tensors[t];
        const double *right = expected->tensors[t].elements;
        double largest = 0;
        for (int64_t i = 0; i < tensor->value->count; i++)
            largest = fmax(largest, fabs(right[i]));
        for (int64_t i = 0; i < tensor->value->count; i++)
            if (!(fabs(tensor->elements[i] - right[i]) <= tolerance * largest))
                return tl_fail(TALUS_DEVICE_FAILED,
                               "%s gives a wrong answer for \"%s\" in %s: element %lld of a %s tensor is %g, not %g; "
                               "use another device, and report this",
                               trial->device->name, tensor->origin ? tensor->origin : "a graph",
                               tl_dtype_name(trial->storage), (long long)i, tl_shape_label(&tensor->value->shape).text,
                               tensor->elements[i], right[i]);
    }
    return TALUS_OK;
}
