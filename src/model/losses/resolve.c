/* The shapes of targets, and the weights of classes. */
#include "model/losses/losses.h"

#include <inttypes.h>

bool tl_is_binary(const tl_model *model, const tl_layer *layer) {
    for (int i = 0; i < model->loss_count; i++) {
        const tl_measure *loss = &model->measures[i];
        if (&model->layers[loss->inputs[0].layer] == layer &&
            (loss->type->squashing == TL_BY_SOFTMAX || loss->type->target == TL_CLASSES_ONLY))
            return false;
    }
    return layer->shape.dims[0] == 1;
}

int64_t tl_target_channels(const tl_measure *measure, int64_t channels) {
    return measure->matrix.count ? measure->matrix.count / channels : channels;
}

static const tl_layer *judged(const tl_model *model, const tl_measure *measure) {
    return &model->layers[measure->inputs[0].layer];
}

static int64_t class_count(const tl_model *model, const tl_measure *measure) {
    const tl_layer *layer = judged(model, measure);
    return measure->has_classes && tl_is_binary(model, layer) ? 2 : tl_target_channels(measure, layer->shape.dims[0]);
}

static tl_shape with_channels(tl_shape shape, int64_t channels) {
    shape.dims[0] = channels;
    return shape;
}

/* Gives a new column `shape`, and finds how many numbers any origin has for each row of `layer`; -1 if none. */
static int64_t settle(tl_model *model, const tl_origin *origin, const tl_layer *layer, tl_shape shape) {
    int64_t count = 0;
    if (origin->layer >= 0) {
        count = tl_shape_count(&model->layers[origin->layer].shape) * model->layers[origin->layer].rows;
    } else {
        tl_shape *own = &model->columns[origin->column].shape;
        if (own->rank == 0)
            *own = layer->rows > 1 ? tl_batched(layer->rows, &shape) : shape;
        count = tl_shape_count(own);
    }
    return count % layer->rows == 0 ? count / layer->rows : -1;
}

static talus_status refuse_origin(const tl_model *model, const char *what, const tl_origin *origin,
                                  const tl_layer *layer, const tl_shape *wanted) {
    bool is_layer = origin->layer >= 0;
    return tl_fail(
        TALUS_BAD_INPUT, "its %s \"%s\" is %s, but layer \"%s\" is %s, which needs %s; change one of the two", what,
        is_layer ? model->layers[origin->layer].name : model->columns[origin->column].name,
        tl_shape_label(is_layer ? &model->layers[origin->layer].shape : &model->columns[origin->column].shape).text,
        layer->name, tl_shape_label(&layer->shape).text, tl_shape_label(wanted).text);
}

static talus_status resolve_target(tl_model *model, const tl_measure *measure) {
    const tl_layer *layer = judged(model, measure);
    int64_t classes = class_count(model, measure);
    tl_shape shape = measure->type->target == TL_PAIR_FLAG
                         ? TL_SHAPE(1)
                         : with_channels(layer->shape, measure->has_classes ? 1 : classes);
    if (settle(model, &measure->target, layer, shape) != tl_shape_count(&shape))
        return refuse_origin(model, "target", &measure->target, layer, &shape);
    if (!measure->has_classes || measure->target.column < 0)
        return TALUS_OK;
    tl_model_column *column = &model->columns[measure->target.column];
    if (!column->classes || classes < column->classes) /* a label must suit every layer that it judges */
        column->classes = classes;
    return TALUS_OK;
}

static talus_status resolve_weights(tl_model *model, const tl_measure *measure) {
    const tl_layer *layer = judged(model, measure);
    tl_term_rule rule = measure->type->terms;
    tl_shape narrow = with_channels(layer->shape, 1);
    tl_shape shape = rule == TL_PER_ROW                                      ? TL_SHAPE(1)
                     : rule == TL_PER_POSITION && !measure->weights_by_class ? narrow
                                                                             : layer->shape;
    int64_t count = settle(model, &measure->weights, layer, shape);
    bool by_element = count == tl_shape_count(&layer->shape) && measure->type != &tl_wasserstein_loss;
    bool fits = count == 1 || (rule != TL_PER_ROW && (count == tl_shape_count(&narrow) || by_element));
    return fits ? TALUS_OK : refuse_origin(model, "\"weights\"", &measure->weights, layer, &shape);
}

/* Scales the weights so that their mean is 1. */
static void rescale(double *weights, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += weights[i];
    for (int64_t i = 0; sum > 0 && i < count; i++)
        weights[i] *= (double)count / sum;
}

/* A class that the data lacks gets 1; the others get items / (classes * its items). */
static void balance(double *weights, const tl_numbers *counts) {
    double items = 0, present = 0;
    for (int64_t i = 0; i < counts->count; i++) {
        items += counts->values[i];
        present += counts->values[i] > 0;
    }
    for (int64_t i = 0; i < counts->count; i++)
        weights[i] = counts->values[i] > 0 ? items / (present * counts->values[i]) : 1;
}

static talus_status make_class_table(tl_model *model, tl_measure *measure) {
    const tl_layer *layer = judged(model, measure);
    const tl_numbers *stated = measure->balanced ? &measure->class_counts : &measure->class_weights;
    int64_t classes = class_count(model, measure), positions = stated->count / classes;
    bool by_position = stated->count == classes * (tl_shape_count(&layer->shape) / layer->shape.dims[0]);
    measure->class_table = (tl_numbers){0};
    if (stated->count == 0 || (measure->balanced && stated->count != classes))
        return TALUS_OK;
    if (measure->type->terms == TL_PER_ROW || (measure->type == &tl_dice_loss && stated->count != layer->shape.dims[0]))
        return tl_fail(TALUS_BAD_INPUT, "%s cannot use these \"class_weights\"; use \"weights\"", measure->type->name);
    if (stated->count != classes && !by_position)
        return tl_fail(TALUS_BAD_INPUT,
                       "\"class_weights\" has %" PRId64 " numbers; give one for each of the %" PRId64
                       " classes, or for each element of layer \"%s\"",
                       stated->count, classes, layer->name);
    double *table = tl_arena_alloc(&model->arena, (size_t)stated->count, sizeof *table);
    if (!table)
        return tl_out_of_memory();
    for (int64_t i = 0; i < stated->count; i++)
        table[i % positions * classes + i / positions] = stated->values[i];
    if (measure->balanced)
        balance(table, stated);
    int64_t span = measure->normalise == TL_RESCALED_LOCALLY ? classes : stated->count;
    for (int64_t start = 0; measure->normalise != TL_NOT_RESCALED && start < stated->count; start += span)
        rescale(table + start, span);
    measure->class_table = (tl_numbers){stated->count, table};
    return TALUS_OK;
}

static talus_status resolve_measure(tl_model *model, tl_measure *measure) {
    const tl_layer *layer = judged(model, measure);
    const tl_layer *other = &model->layers[measure->inputs[measure->input_count - 1].layer];
    if (!tl_shape_equal(&layer->shape, &other->shape) || layer->rows != other->rows)
        return tl_fail(TALUS_BAD_INPUT, "its input \"%s\" is %s, but \"%s\" is %s; give them one shape", layer->name,
                       tl_shape_label(&layer->shape).text, other->name, tl_shape_label(&other->shape).text);
    int64_t channels = layer->shape.dims[0];
    if (measure->matrix.count % channels != 0 ||
        (measure->type == &tl_infogain_loss && measure->matrix.count / channels != channels))
        return tl_fail(TALUS_BAD_INPUT,
                       "\"matrix\" has %" PRId64 " numbers; give it a row for each of the %" PRId64
                       " channels of layer \"%s\", and a column for each class",
                       measure->matrix.count, channels, layer->name);
    if (measure->type->target != TL_NO_TARGET)
        TL_TRY(resolve_target(model, measure));
    if (measure->weights.name)
        TL_TRY(resolve_weights(model, measure));
    return make_class_table(model, measure);
}

talus_status tl_resolve_measures(tl_model *model) {
    for (int i = 0; i < model->measure_count; i++) {
        talus_status status = resolve_measure(model, &model->measures[i]);
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s \"%s\"", i < model->loss_count ? "loss" : "metric", model->measures[i].name);
    }
    return TALUS_OK;
}

bool tl_model_wants_balance(const tl_model *model, int column) {
    for (int i = 0; i < model->measure_count; i++)
        if (model->measures[i].balanced && model->measures[i].target.column == column)
            return true;
    return false;
}

talus_status tl_model_balance(tl_model *model, int column, const int64_t *counts) {
    int64_t classes = model->columns[column].classes;
    double *numbers = tl_arena_alloc(&model->arena, (size_t)classes, sizeof *numbers);
    if (!numbers)
        return tl_out_of_memory();
    for (int64_t i = 0; i < classes; i++)
        numbers[i] = (double)counts[i];
    for (int i = 0; i < model->measure_count; i++) {
        tl_measure *measure = &model->measures[i];
        if (!measure->balanced || measure->target.column != column)
            continue;
        measure->class_counts = (tl_numbers){classes, numbers};
        talus_status status = make_class_table(model, measure);
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s: loss \"%s\"", model->source, measure->name);
    }
    return TALUS_OK;
}
