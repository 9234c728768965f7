/* The tensors that a graph shares with its caller: data, counters, parameters and state. */
#include "model/lowering.h"

#include "ir/counters.h"

static tl_value *add_slot(tl_lowering *lowering, tl_slot slot) {
    tl_value *value = tl_graph_external(lowering->graph, slot.dtype, slot.shape);
    if (value) {
        slot.bytes = tl_value_bytes(value);
        lowering->slots[lowering->slot_count++] = slot;
    }
    return value;
}

tl_value *tl_lower_slot(tl_lowering *lowering, tl_slot_role role, talus_dtype dtype, tl_shape shape) {
    return add_slot(lowering, (tl_slot){.role = role, .parameter = -1, .dtype = dtype, .shape = shape});
}

tl_value *tl_lower_counters(tl_lowering *lowering) {
    if (!lowering->counters)
        lowering->counters = tl_lower_slot(lowering, TL_SLOT_COUNTERS, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT));
    return lowering->counters;
}

/* [outer, channels, spatial...] becomes [outer, spatial..., channels]. */
static tl_shape with_channels_last(tl_shape shape) {
    for (int axis = 1; axis + 1 < shape.rank; axis++) {
        int64_t channels = shape.dims[axis];
        shape.dims[axis] = shape.dims[axis + 1];
        shape.dims[axis + 1] = channels;
    }
    return shape;
}

static tl_value *parameter_slot(tl_lowering *lowering, tl_slot_role role, int parameter, int state) {
    return add_slot(lowering, (tl_slot){.role = role,
                                        .parameter = parameter,
                                        .state = state,
                                        .dtype = role == TL_SLOT_COPY ? lowering->feed->dtype : lowering->graph->real,
                                        .shape = lowering->model->parameters[parameter].device_shape});
}

tl_value *tl_lower_master(tl_lowering *lowering, int parameter) {
    tl_lowered_parameter *values = &lowering->parameters[parameter];
    if (!values->master)
        values->master = parameter_slot(lowering, TL_SLOT_PARAMETER, parameter, 0);
    return values->master;
}

tl_value *tl_lower_operand(tl_lowering *lowering, int parameter) {
    tl_lowered_parameter *values = &lowering->parameters[parameter];
    bool has_copy = lowering->feed->dtype != lowering->graph->real &&
                    lowering->model->parameters[parameter].kind == TL_PRODUCT_WEIGHT;
    if (!values->operand)
        values->operand =
            has_copy ? parameter_slot(lowering, TL_SLOT_COPY, parameter, 0) : tl_lower_master(lowering, parameter);
    return values->operand;
}

tl_value *tl_lower_state(tl_lowering *lowering, int parameter, int state) {
    return parameter_slot(lowering, TL_SLOT_STATE, parameter, state);
}

static tl_value *next_batch(tl_lowering *lowering, tl_value *data, bool channels_first, talus_dtype dtype) {
    tl_graph *graph = lowering->graph;
    if (!data)
        return NULL;
    if (!lowering->feed->staged) {
        tl_batch_order order = lowering->training && lowering->model->training.shuffle ? TL_SHUFFLED : TL_IN_ORDER;
        return tl_take_batch(graph, data, tl_lower_counters(lowering), lowering->feed->batch, order, channels_first,
                             dtype);
    }
    if (channels_first) {
        int axes[TL_MAX_RANK] = {0};
        for (int axis = 1; axis < data->shape.rank; axis++)
            axes[axis] = axis + 1 < data->shape.rank ? axis + 1 : 1;
        data = tl_transpose(graph, data, axes);
    }
    return tl_as_type(graph, data, dtype);
}

static int64_t items_in_slot(const tl_feed *feed) {
    return feed->staged ? feed->batch : feed->items;
}

tl_value *tl_lower_inputs(tl_lowering *lowering) {
    tl_graph *graph = lowering->graph;
    const tl_feed *feed = lowering->feed;
    const tl_preprocessing *preprocessing = &lowering->model->preprocessing;
    tl_shape shape = tl_batched(items_in_slot(feed), &lowering->model->input_shape);
    tl_value *data = tl_lower_slot(lowering, TL_SLOT_INPUTS, feed->input_type,
                                   feed->channels_last ? with_channels_last(shape) : shape);
    bool is_raw = preprocessing->scale == 1 && preprocessing->mean == 0;
    tl_value *x =
        next_batch(lowering, data, !feed->channels_last && shape.rank > 2, is_raw ? feed->dtype : graph->real);
    x = tl_times(graph, x, preprocessing->scale);
    if (preprocessing->mean != 0)
        x = tl_subtract(graph, x, tl_constant(graph, preprocessing->mean));
    return tl_as_type(graph, x, feed->dtype);
}

tl_value *tl_lower_labels(tl_lowering *lowering) {
    const tl_feed *feed = lowering->feed;
    tl_value *labels = tl_lower_slot(lowering, TL_SLOT_LABELS, feed->label_type, TL_SHAPE(items_in_slot(feed)));
    return next_batch(lowering, labels, false, feed->label_type);
}
