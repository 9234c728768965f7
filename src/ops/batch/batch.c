#include "core/numbers.h"
#include "ops/batch/params.h"
#include "ops/build.h"
#include "ops/cpu/candidates.h"

/* Only a batch that is all of its data has one: it is then a transposition. */
static void take_gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    const tl_take_params *params = node->params;
    if (!params->from_start || params->batch != params->items)
        return;
    tl_value *dy = tl_reshape(graph, of_outputs[0], TL_SHAPE(params->batch, params->positions, params->channels));
    of_inputs[0] = tl_reshape(graph, tl_transpose(graph, dy, (const int[]){0, 2, 1}), node->inputs[0].value->shape);
}

static const tl_candidate *const take_candidates[] = {&tl_take_batch_cpu, NULL};

TL_DECLARE_KERNEL(take_batch);
static const tl_op take_batch = {TL_REFERENCE(take_batch, "ops/batch/take.kernel.c", tl_take_params),
                                 .gradient = take_gradient, .candidates = take_candidates};

TL_DECLARE_KERNEL(counter);
static const tl_op counter = {TL_REFERENCE(counter, "ops/batch/counter.kernel.c", tl_counter_params)};

TL_DECLARE_KERNEL(record_loss);
static const tl_op record_loss = {TL_REFERENCE(record_loss, "ops/batch/record.kernel.c", tl_record_params)};

TL_DECLARE_KERNEL(end_batch);
static const tl_op end_batch = {TL_REFERENCE(end_batch, "ops/batch/end_batch.kernel.c", tl_end_batch_params)};

tl_value *tl_take_batch(tl_graph *graph, tl_value *data, tl_value *counters, int64_t batch, tl_batch_order order,
                        bool channels_first, talus_dtype dtype) {
    if (!data || !counters)
        return NULL;
    if (data->shape.rank == 0)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "a scalar has no items to take a batch from");
    tl_shape shape = data->shape;
    shape.dims[0] = batch;
    int64_t items = data->shape.dims[0], size = data->count / items, channels = 1;
    if (channels_first && shape.rank > 2) {
        channels = shape.dims[1];
        for (int axis = 1; axis < shape.rank; axis++)
            shape.dims[axis] = axis + 1 < shape.rank ? shape.dims[axis + 1] : channels;
    }
    tl_take_params params = {
        data->dtype,       items, batch, channels, size / channels, order == TL_SHUFFLED, order == TL_FROM_START,
        graph->share.first};
    tl_value *taken = tl_graph_value(graph, dtype, shape);
    if (!taken)
        return NULL;
    return tl_apply(graph, &(tl_application){&take_batch, &params,
                                             batch * tl_ceil_div(size, (int64_t)TL_TAKEN_EACH * TL_GROUP_SIZE),
                                             .inputs = {data, counters}, .result = taken});
}

tl_value *tl_counter(tl_graph *graph, tl_value *counters, int which, int64_t origin) {
    return tl_apply(graph, &(tl_application){&counter, &(tl_counter_params){which, origin}, .inputs = {counters},
                                             .result = tl_graph_value(graph, graph->real, TL_SCALAR)});
}

void tl_record_loss(tl_graph *graph, tl_value *counters, tl_value *history, tl_value *loss, int64_t batch) {
    if (!history || !loss)
        return;
    tl_record_params params = {loss->dtype, history->dtype, history->count, batch};
    tl_apply(graph, &(tl_application){&record_loss, &params, 1, .inputs = {counters, loss},
                                      .outputs = {tl_graph_next_contents(graph, history)}});
}

void tl_end_batch(tl_graph *graph, tl_value *counters, tl_value *history, tl_value *loss, tl_value *overflowed,
                  const tl_step_rules *rules) {
    if (!history || !loss)
        return;
    tl_value *flag = overflowed ? overflowed : loss;
    tl_end_batch_params params = {{loss->dtype, history->dtype, history->count, rules->batch},
                                  flag->dtype,
                                  rules->items,
                                  rules->step_items,
                                  overflowed ? rules->scale_steps : 0,
                                  rules->lowest_shift,
                                  rules->highest_shift,
                                  rules->extra_batches};
    tl_value *next_counters = tl_graph_next_contents(graph, counters);
    tl_value *next_history = tl_graph_next_contents(graph, history);
    tl_apply(graph, &(tl_application){&end_batch, &params, 1, .inputs = {counters, loss, flag},
                                      .outputs = {next_counters, next_history}});
}
