/* batch_norm, group_norm and lrn. */
#include "model/layers/layers.h"

#include "ops/lrn/lrn.h"
#include "ops/normalise/normalise.h"

enum { RUNNING_MEAN = TL_BIAS + 1, RUNNING_VARIANCE, BATCHES_TRACKED };

typedef struct normalisation {
    double epsilon;
    double momentum; /* negative for a cumulative average */
    enum { PER_CHANNEL, PER_ELEMENT } per;
    enum { RUNNING, OF_BATCH } statistics;
    bool affine;
} normalisation;

static void set_normalisation(tl_layer *layer) {
    *TL_OWN(normalisation, layer) = (normalisation){.epsilon = 1e-5, .momentum = 0.1, .affine = true};
}

/* One number for each channel, or for each element. */
static talus_status declare(tl_model *model, tl_layer *layer, int role, const char *name, tl_usual_start usual) {
    tl_shape shape = TL_OWN(normalisation, layer)->per == PER_ELEMENT ? layer->shape : TL_SHAPE(layer->shape.dims[0]);
    tl_parameter parameter = tl_turned_parameter(role > TL_BIAS ? TL_STATISTIC : TL_REAL_PARAMETER, shape, 0);
    parameter.device_shape = TL_SHAPE(tl_shape_count(&shape));
    parameter.is_bias = role == TL_BIAS;
    parameter.usual = usual;
    parameter.fan_in = parameter.fan_out = 1;
    return tl_declare_parameter(model, layer, role, name, parameter);
}

static talus_status declare_affine(tl_model *model, tl_layer *layer) {
    if (!TL_OWN(normalisation, layer)->affine)
        return TALUS_OK;
    TL_TRY(declare(model, layer, TL_WEIGHT, "weight", TL_START_AT_1));
    return layer->bias.wanted ? declare(model, layer, TL_BIAS, "bias", TL_START_AT_0) : TALUS_OK;
}

static tl_normalisation describe(tl_lowering *lowering, const tl_layer *layer, int64_t groups) {
    const normalisation *own = TL_OWN(normalisation, layer);
    return (tl_normalisation){groups, own->epsilon, own->affine ? tl_layer_operand(lowering, layer, TL_WEIGHT) : NULL,
                              own->affine && layer->bias.wanted ? tl_layer_operand(lowering, layer, TL_BIAS) : NULL};
}

static talus_status infer_batch_norm(tl_model *model, tl_layer *layer) {
    const normalisation *own = TL_OWN(normalisation, layer);
    TL_TRY(declare_affine(model, layer));
    if (own->statistics == OF_BATCH)
        return TALUS_OK;
    TL_TRY(declare(model, layer, RUNNING_MEAN, "running_mean", TL_START_AT_0));
    TL_TRY(declare(model, layer, RUNNING_VARIANCE, "running_var", TL_START_AT_1));
    tl_parameter count = {.kind = TL_STATISTIC, .usual = TL_START_AT_0, .shape = TL_SCALAR, .fan_in = 1, .fan_out = 1};
    return own->momentum < 0 ? tl_declare_parameter(model, layer, BATCHES_TRACKED, "num_batches_tracked", count)
                             : TALUS_OK;
}

/* Layers that share a statistic update it in turn. */
static tl_value **latest(tl_lowering *lowering, const tl_layer *layer, int role) {
    tl_value **next = &lowering->parameters[layer->parameters[role]].next;
    if (!*next)
        *next = tl_layer_operand(lowering, layer, role);
    return next;
}

static void move_towards(tl_graph *graph, tl_value **statistic, tl_value *seen, tl_value *share) {
    *statistic = tl_add(graph, *statistic, tl_multiply(graph, tl_subtract(graph, seen, *statistic), share));
}

static void track(tl_lowering *lowering, const tl_layer *layer, tl_moments seen, double samples) {
    tl_graph *graph = lowering->graph;
    double momentum = TL_OWN(normalisation, layer)->momentum;
    tl_value *share = tl_constant(graph, momentum < 0 ? 1 : momentum);
    if (momentum < 0) {
        tl_value **batches = latest(lowering, layer, BATCHES_TRACKED);
        *batches = tl_plus(graph, *batches, 1);
        share = tl_divide(graph, share, *batches);
    }
    move_towards(graph, latest(lowering, layer, RUNNING_MEAN), seen.mean, share);
    move_towards(graph, latest(lowering, layer, RUNNING_VARIANCE),
                 tl_scale(graph, seen.variance, samples / (samples - 1)), share);
}

static tl_value *normalise_batch(tl_lowering *lowering, const tl_layer *layer, tl_value *x) {
    tl_graph *graph = lowering->graph;
    tl_normalisation how = describe(lowering, layer, 0);
    const tl_feed *feed = lowering->feed;
    how.spans_ranks = feed->division == TL_BY_ITEMS_SYNCED;
    if (TL_OWN(normalisation, layer)->statistics == OF_BATCH)
        return tl_normalise(graph, x, &how, NULL);
    const tl_model *model = lowering->model;
    int64_t samples = x->count / x->shape.dims[x->shape.rank - 1];
    if (how.spans_ranks)
        samples = samples / feed->batch * feed->share.total;
    bool is_frozen = model->layers[model->parameters[layer->parameters[RUNNING_MEAN]].layer].frozen;
    if (samples == 1 && lowering->stepping && !is_frozen && model->training.batch == 1)
        return tl_graph_fail(
            graph, TALUS_BAD_INPUT,
            "a batch of one gives it a single value to take a variance of; use a larger batch, or group_norm");
    if (samples == 1 && feed->division == TL_BY_ITEMS && !is_frozen && model->training.batch < 2 * (int64_t)feed->ranks)
        return tl_graph_fail(graph, TALUS_BAD_INPUT,
                             "a share of one item gives it a single value to take a variance of; use a larger batch, "
                             "or --sync-batch-norm");
    if (feed->division != TL_UNDIVIDED &&
        !is_frozen) /* every rank must sum the same statistics, even if it moves none */
        for (int role = RUNNING_MEAN;
             role <= (TL_OWN(normalisation, layer)->momentum < 0 ? BATCHES_TRACKED : RUNNING_VARIANCE); role++)
            latest(lowering, layer, role);
    if (!lowering->training || is_frozen || samples == 1) { /* an epoch may end in a batch of one */
        tl_value *mean = tl_layer_operand(lowering, layer, RUNNING_MEAN);
        return tl_normalise_by(graph, x, &how, (tl_moments){mean, tl_layer_operand(lowering, layer, RUNNING_VARIANCE)});
    }
    if (!lowering->stepping)
        return tl_normalise(graph, x, &how, NULL);
    tl_moments seen = {0};
    tl_value *y = tl_normalise(graph, x, &how, &seen);
    track(lowering, layer, seen, (double)samples);
    return y;
}

static tl_value *lower_batch_norm(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_value *x = inputs[0];
    if (TL_OWN(normalisation, layer)->per == PER_ELEMENT)
        x = tl_reshape(lowering->graph, x, TL_SHAPE(x->shape.dims[0], x->count / x->shape.dims[0]));
    return x ? tl_reshape(lowering->graph, normalise_batch(lowering, layer, x), inputs[0]->shape) : NULL;
}

static talus_status infer_group_norm(tl_model *model, tl_layer *layer) {
    if (layer->shape.dims[0] % layer->groups != 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "%" PRId64 " groups cannot share the %" PRId64
                       " channels of its input %s equally; use a number that divides them",
                       layer->groups, layer->shape.dims[0], tl_shape_label(&layer->shape).text);
    return declare_affine(model, layer);
}

static tl_value *lower_group_norm(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_normalisation how = describe(lowering, layer, layer->groups);
    return tl_normalise(lowering->graph, inputs[0], &how, NULL);
}

#define NORMALISATION_KEYS                                                                                             \
    {TL_OWN_KEY("epsilon", TL_KEY_NUMBER, normalisation, epsilon), TL_AT_LEAST(0)},                                    \
        {TL_OWN_KEY("affine", TL_KEY_FLAG, normalisation, affine)}, {TL_ACTIVATION_KEY}, TL_WEIGHT_KEYS, {             \
        TL_BIAS_KEY                                                                                                    \
    }

static const char *const momentum_names[] = {"cumulative", NULL};
static const char *const per_names[] = {"channel", "element", NULL};
static const char *const statistics_names[] = {"running", "batch", NULL};

static const tl_key batch_norm_keys[] = {
    {TL_OWN_KEY("momentum", TL_KEY_NUMBER, normalisation, momentum), .high = 1, .choices = momentum_names},
    {TL_OWN_KEY("per", TL_KEY_CHOICE, normalisation, per), .choices = per_names},
    {TL_OWN_KEY("statistics", TL_KEY_CHOICE, normalisation, statistics), .choices = statistics_names},
    NORMALISATION_KEYS,
    {0},
};

static const tl_key group_norm_keys[] = {
    {TL_LAYER_KEY("groups", TL_KEY_INTEGER, groups), TL_EXTENT_FROM(1), .required = true},
    NORMALISATION_KEYS,
    {0},
};

const tl_layer_type tl_batch_norm_layer = {"batch_norm",
                                           batch_norm_keys,
                                           {1, 1},
                                           .set_defaults = set_normalisation,
                                           .infer = infer_batch_norm,
                                           .lower = lower_batch_norm};
const tl_layer_type tl_group_norm_layer = {"group_norm",
                                           group_norm_keys,
                                           {1, 1},
                                           .set_defaults = set_normalisation,
                                           .infer = infer_group_norm,
                                           .lower = lower_group_norm};

typedef struct response {
    int64_t size;
    double alpha, beta, k;
    enum { ACROSS, WITHIN } mode;
} response;

enum { LARGEST_RESPONSE_WINDOW = 1 << 10 };

static void set_lrn(tl_layer *layer) {
    *TL_OWN(response, layer) = (response){.size = 5, .alpha = 1e-4, .beta = 0.75, .k = 1};
}

static talus_status infer_lrn(tl_model *model, tl_layer *layer) {
    (void)model;
    const response *own = TL_OWN(response, layer);
    if (own->mode == ACROSS)
        return TALUS_OK;
    layer->window = (tl_axes){.for_all = true, .values = {own->size}};
    layer->padding.is_same = true;
    return tl_slide_window(layer, false);
}

static tl_value *lower_lrn(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    const response *own = TL_OWN(response, layer);
    tl_graph *graph = lowering->graph;
    if (own->mode == ACROSS)
        return tl_lrn(graph, inputs[0],
                      &(tl_response_window){(own->size - 1) / 2, own->size / 2, own->k, own->alpha / (double)own->size,
                                            own->beta});
    tl_value *x = tl_with_range(graph, inputs[0]);
    tl_value *energy = tl_pool(graph, tl_multiply(graph, x, x), TL_POOL_AVERAGE_WITH_PADDING, &layer->sliding);
    tl_value *factor = tl_binary(graph, TL_POWER, tl_plus(graph, tl_scale(graph, energy, own->alpha), own->k),
                                 tl_constant(graph, -own->beta));
    return tl_cast(graph, tl_multiply(graph, x, factor), inputs[0]->dtype);
}

static const char *const mode_names[] = {"across", "within", NULL};

static const tl_key lrn_keys[] = {
    {TL_OWN_KEY("size", TL_KEY_INTEGER, response, size), .low = 1, .high = LARGEST_RESPONSE_WINDOW},
    {TL_OWN_KEY("alpha", TL_KEY_NUMBER, response, alpha), TL_AT_LEAST(0)},
    {TL_OWN_KEY("beta", TL_KEY_NUMBER, response, beta), TL_AT_LEAST(0)},
    {TL_OWN_KEY("k", TL_KEY_NUMBER, response, k), TL_AT_LEAST(0)},
    {TL_OWN_KEY("mode", TL_KEY_CHOICE, response, mode), .choices = mode_names},
    {0},
};

const tl_layer_type tl_lrn_layer = {
    "lrn", lrn_keys, {1, 1}, .set_defaults = set_lrn, .infer = infer_lrn, .lower = lower_lrn};
