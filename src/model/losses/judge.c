/* Gathers what a measure judges, has its type give the terms, and weighs them. */
#include "model/losses/losses.h"

tl_value *tl_over_channels(const tl_judging *at, tl_value *x) {
    if (!x)
        return NULL;
    int last = x->shape.rank - 1;
    tl_shape narrow = x->shape;
    narrow.dims[last] = 1;
    return x->shape.dims[last] == 1 ? x : tl_reshape(at->graph, tl_sum(at->graph, x, last, last), narrow);
}

/* Where the target is 0, so is the product, though x be infinite. */
tl_value *tl_at_target(const tl_judging *at, tl_value *x) {
    tl_graph *graph = at->graph;
    return tl_over_channels(at, at->labels ? tl_select(graph, at->y, x, tl_constant(graph, 0))
                                           : tl_multiply(graph, at->y, x));
}

tl_value *tl_judged_numbers(const tl_judging *at) {
    return tl_squash(at->graph, at->x, at->squashing);
}

tl_value *tl_weighed(tl_graph *graph, tl_value *x, tl_value *factor) {
    return factor ? tl_multiply(graph, x, factor) : x;
}

tl_value *tl_one_minus(tl_graph *graph, tl_value *x) {
    return tl_subtract(graph, tl_constant(graph, 1), x);
}

/* An origin, with each row's numbers in the order of a layer of `shape`. */
static tl_value *read_origin(tl_lowering *lowering, const tl_origin *origin, const tl_layer *judged, tl_shape shape) {
    const tl_model *model = lowering->model;
    tl_graph *graph = lowering->graph;
    bool is_layer = origin->layer >= 0;
    tl_value *x = is_layer ? tl_lower_result(lowering, origin->layer, true) : tl_lower_column(lowering, origin->column);
    const tl_shape *own = is_layer ? &model->layers[origin->layer].shape : &model->columns[origin->column].shape;
    int64_t rows = is_layer ? model->layers[origin->layer].rows : 1;
    if (rows == judged->rows && tl_shape_equal(own, &shape))
        return x;
    if (is_layer || !tl_column_has_rows(model, origin->column))
        x = tl_channels_first(graph, own, x);
    return tl_channels_last(graph, &shape, x);
}

static void read_labels(tl_judging *at, tl_value *labels, int64_t classes) {
    tl_graph *graph = at->graph;
    at->labels = labels;
    if (at->measure->ignore != TL_NO_LABEL) {
        labels = tl_as_type(graph, labels, graph->real);
        tl_value *ignored = tl_binary(graph, TL_EQUAL, labels, tl_constant(graph, (double)at->measure->ignore));
        at->labels = tl_select(graph, ignored, tl_constant(graph, -1), labels);
        at->kept = tl_one_minus(graph, ignored);
    }
    tl_value *each = at->is_binary ? tl_constant(graph, 1) : tl_iota(graph, classes);
    at->y = tl_as_type(graph, tl_binary(graph, TL_EQUAL, at->labels, each), graph->real);
}

static void read_target(tl_lowering *lowering, const tl_layer *layer, tl_judging *at) {
    const tl_measure *measure = at->measure;
    int64_t channels = tl_target_channels(measure, at->channels);
    tl_shape shape = layer->shape;
    shape.dims[0] = measure->has_classes ? 1 : channels;
    tl_value *target =
        read_origin(lowering, &measure->target, layer, measure->type->target == TL_PAIR_FLAG ? TL_SHAPE(1) : shape);
    if (measure->has_classes)
        read_labels(at, target, channels);
    else
        at->y = tl_as_type(at->graph, target, at->graph->real);
}

/* There is one weight for each element, each position or each row. */
static tl_value *read_weights(tl_lowering *lowering, const tl_layer *layer, const tl_origin *origin) {
    const tl_model *model = lowering->model;
    int64_t count = origin->layer >= 0
                        ? tl_shape_count(&model->layers[origin->layer].shape) * model->layers[origin->layer].rows
                        : tl_shape_count(&model->columns[origin->column].shape);
    tl_shape shape = layer->shape;
    for (int axis = 0; axis < shape.rank && tl_shape_count(&shape) * layer->rows > count; axis++)
        shape.dims[axis] = 1;
    return tl_as_type(lowering->graph, read_origin(lowering, origin, layer, shape), lowering->graph->real);
}

static void read_tables(tl_lowering *lowering, tl_judging *at) {
    const tl_measure *measure = at->measure;
    tl_graph *graph = at->graph;
    int index = 2 * (int)(measure - lowering->model->measures), last = at->narrow.rank - 1;
    int64_t channels = tl_target_channels(measure, at->channels);
    if (measure->matrix.count)
        at->matrix = tl_lower_table(lowering, index, measure->matrix.values, TL_SHAPE(at->channels, channels));
    if (!measure->class_table.count)
        return;
    bool has_two = at->is_binary && at->labels;
    tl_shape shape = at->narrow;
    shape.dims[last] = has_two ? 2 : channels;
    for (int axis = 0; axis < last && tl_shape_count(&shape) > measure->class_table.count; axis++)
        shape.dims[axis] = 1;
    tl_value *table = tl_lower_table(lowering, index + 1, measure->class_table.values, shape);
    at->class_weights = !has_two ? table
                                 : tl_select(graph, at->y, tl_slice(graph, table, last, (tl_span){1, 1, 1}),
                                             tl_slice(graph, table, last, (tl_span){0, 1, 1}));
}

static tl_judging gather(tl_lowering *lowering, const tl_measure *measure) {
    const tl_model *model = lowering->model;
    int index = measure->inputs[0].layer;
    const tl_layer *layer = &model->layers[index];
    tl_judging at = {.graph = lowering->graph,
                     .measure = measure,
                     .channels = layer->shape.dims[0],
                     .is_binary = tl_is_binary(model, layer),
                     .squashing = measure->type->is_metric ? tl_layer_squashing(model, index, lowering->training)
                                                           : tl_measure_squashing(model, measure, lowering->training)};
    at.x = tl_lower_scores(lowering, index, at.squashing);
    if (measure->type->takes_two)
        at.other = tl_as_type(at.graph, tl_lower_result(lowering, measure->inputs[1].layer, true), at.graph->real);
    if (!at.x)
        return at;
    tl_graph_set_origin(at.graph, "loss");
    at.narrow = at.x->shape;
    at.narrow.dims[at.narrow.rank - 1] = 1;
    if (measure->type->target != TL_NO_TARGET)
        read_target(lowering, layer, &at);
    if (measure->weights.name)
        at.weights = read_weights(lowering, layer, &measure->weights);
    read_tables(lowering, &at);
    return at;
}

/* A term for a whole position takes the weight at its target. */
static tl_value *weigh(const tl_judging *at, tl_value *terms, tl_value *weights) {
    if (!weights || !terms)
        return terms;
    bool is_wide = weights->shape.dims[weights->shape.rank - 1] > terms->shape.dims[terms->shape.rank - 1];
    return tl_multiply(at->graph, terms, is_wide ? tl_at_target(at, weights) : weights);
}

tl_judgement tl_judge(tl_lowering *lowering, const tl_measure *measure) {
    tl_graph *graph = lowering->graph;
    tl_judgement found = {.factor = 1, .judging = gather(lowering, measure)};
    tl_judging *at = &found.judging;
    tl_value *terms = graph->status == TALUS_OK ? measure->type->lower(at) : NULL;
    if (terms && terms->shape.rank < at->narrow.rank && (at->class_weights || at->weights || at->kept || at->counts))
        terms = tl_reshape(graph, terms, at->narrow);
    terms = weigh(at, weigh(at, terms, at->class_weights), at->weights);
    found.terms = at->kept ? tl_select(graph, at->kept, terms, tl_constant(graph, 0)) : terms;
    if (!found.terms || measure->reduction != TL_MEAN)
        return found;
    tl_value *counts = at->counts && measure->divisor == TL_BY_WEIGHTS ? at->counts : at->kept;
    if (counts)
        found.counts = tl_broadcast(graph, counts, found.terms->shape);
    else
        found.factor = (double)lowering->feed->batch / (double)found.terms->count;
    return found;
}
