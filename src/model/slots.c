/* The tensors that a graph shares with its caller: data, counters, parameters and state. */
#include "model/lowering.h"

#include "ir/counters.h"

#include <stdlib.h>

static tl_value *add_slot(tl_lowering *lowering, tl_slot slot) {
    if (lowering->slot_count == lowering->slot_room) {
        int room = 2 * lowering->slot_room + 16;
        tl_slot *slots = realloc(lowering->slots, (size_t)room * sizeof *slots);
        if (!slots)
            return tl_graph_fail(lowering->graph, TALUS_OUT_OF_MEMORY, "out of memory");
        lowering->slots = slots;
        lowering->slot_room = room;
    }
    tl_value *value = tl_graph_external(lowering->graph, slot.dtype, slot.shape);
    if (value) {
        slot.bytes = tl_value_bytes(value);
        lowering->slots[lowering->slot_count++] = slot;
    }
    return value;
}

tl_value *tl_lower_slot(tl_lowering *lowering, tl_slot_role role, int index, talus_dtype dtype, tl_shape shape) {
    return add_slot(lowering, (tl_slot){.role = role, .index = index, .parameter = -1, .dtype = dtype, .shape = shape});
}

tl_value *tl_lower_repeated_table(tl_lowering *lowering, int index, tl_numbers numbers, tl_shape shape) {
    return add_slot(lowering, (tl_slot){.role = TL_SLOT_TABLE,
                                        .index = index,
                                        .parameter = -1,
                                        .table = numbers,
                                        .dtype = lowering->graph->real,
                                        .shape = shape});
}

tl_value *tl_lower_table(tl_lowering *lowering, int index, const double *values, tl_shape shape) {
    return tl_lower_repeated_table(lowering, index, (tl_numbers){tl_shape_count(&shape), values}, shape);
}

tl_value *tl_lower_counters(tl_lowering *lowering) {
    if (!lowering->counters)
        lowering->counters = tl_lower_slot(lowering, TL_SLOT_COUNTERS, 0, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT));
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

tl_value *tl_lower_gradient_sum(tl_lowering *lowering, int parameter) {
    return parameter_slot(lowering, TL_SLOT_GRADIENT, parameter, 0);
}

tl_value *tl_lower_state(tl_lowering *lowering, int parameter, int state) {
    return parameter_slot(lowering, TL_SLOT_STATE, parameter, state);
}

static tl_value *next_batch(tl_lowering *lowering, tl_value *data, bool channels_first, talus_dtype dtype) {
    tl_graph *graph = lowering->graph;
    if (!data)
        return NULL;
    if (!lowering->feed->staged) {
        tl_batch_order order =
            lowering->stepping && tl_training_shuffles(&lowering->model->training) ? TL_SHUFFLED : TL_IN_ORDER;
        return tl_take_batch(graph, data, tl_lower_counters(lowering), lowering->feed->batch, order, channels_first,
                             dtype);
    }
    /* Taking a batch turns it far faster than a general transposition does on the CPU. */
    int64_t batch = lowering->feed->batch, channels = channels_first ? data->shape.dims[1] : 1;
    if (channels > 1 && data->count > batch * channels)
        return tl_take_batch(graph, data, data, batch, TL_FROM_START, true, dtype);
    if (channels_first)
        data = tl_reshape(graph, data, with_channels_last(data->shape));
    return tl_as_type(graph, data, dtype);
}

bool tl_column_has_rows(const tl_model *model, int column) {
    return column >= model->input_count &&
           model->layers[model->measures[model->columns[column].measure].inputs[0].layer].rows > 1;
}

tl_value *tl_lower_batch(tl_lowering *lowering, int column, talus_dtype dtype) {
    const tl_feed *feed = lowering->feed;
    const tl_feed_column *form = &feed->columns[column];
    const tl_shape *item = form->stored.rank ? &form->stored : &lowering->model->columns[column].shape;
    tl_shape shape = tl_batched(feed->staged ? feed->batch : feed->items, item);
    tl_value *data = tl_lower_slot(lowering, TL_SLOT_COLUMN, column, form->type,
                                   form->channels_last ? with_channels_last(shape) : shape);
    return next_batch(lowering, data,
                      !form->channels_last && shape.rank > 2 && !tl_column_has_rows(lowering->model, column), dtype);
}

tl_value *tl_lower_column(tl_lowering *lowering, int column) {
    if (!lowering->columns[column])
        lowering->columns[column] = tl_preprocess(lowering, column);
    return lowering->columns[column];
}

talus_dtype tl_column_type(const tl_lowering *lowering, int column) {
    const tl_model_column *stated = &lowering->model->columns[column];
    if (stated->has_classes && column >= lowering->model->input_count)
        return lowering->feed->columns[column].type;
    return stated->is_exact ? lowering->graph->real : lowering->feed->dtype;
}
