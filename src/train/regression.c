/* Turning a classifier into a model that predicts measurements. Its last layer then gives standardised values, and
 * layers after it restore their scale, so that predictions and exports are in the data's own units. */
#include "data/moments.h"
#include "formats/formats.h"
#include "model/losses/losses.h"
#include "train/handles.h"

#include <math.h>

static const char mean_layer[] = "target_mean", deviation_layer[] = "target_deviation",
                  weights_layer[] = "target_weights";

/* A classifier's rate suits a loss whose gradient is bounded, which a squared error's is not. */
static const double gradient_limit = 1;

bool tl_can_regress(const tl_model *network) {
    if (network->resolved || network->classes > 0 || network->loss_count != 1 || network->output_count != 1)
        return false;
    const tl_measure *loss = &network->measures[0];
    const tl_layer *output = &network->layers[network->outputs[0].layer];
    return loss->type == &tl_cross_entropy_loss && loss->target.column == network->input_count &&
           output->width == TL_AS_MANY_AS_CLASSES && !tl_ends_in_softmax(output);
}

/* Handles point into the network and its arena, so both stay. Takes `root`. */
static talus_status redefine(tl_model *network, json_t *root) {
    tl_model *other = NULL;
    talus_status status = tl_model_from_json(network->source, root, NULL, &other);
    json_decref(root);
    TL_TRY(status);
    tl_model old = *network;
    *network = *other;
    network->name = old.name;
    network->progress = old.progress;
    tl_arena_adopt(&network->arena, &old.arena);
    *other = (tl_model){0};
    tl_model_destroy(other);
    return TALUS_OK;
}

static json_t *constant_layer(const char *name, const double *values, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        json_array_append_new(list, json_real(values[i]));
    return json_pack("{ss ss so}", "type", "constant", "name", name, "values", list);
}

/* Each target counts alike in the loss. `targets->origin` is overwritten. */
static bool rewrite(json_t *root, const tl_model *network, tl_moments *targets) {
    double *weights = targets->origin;
    for (int64_t i = 0; i < targets->channels; i++)
        weights[i] = 1 / (targets->deviation[i] * targets->deviation[i]);
    bool is_one = targets->channels == 1;
    json_t *layers = json_pack(
        "[o o {ss ss s[ss]} {ss ss s[ss]} o*]", constant_layer(deviation_layer, targets->deviation, targets->channels),
        constant_layer(mean_layer, targets->mean, targets->channels), "type", "multiply", "name", "target_scaled",
        "inputs", network->outputs[0].name, deviation_layer, "type", "add", "name", "prediction", "inputs",
        "target_scaled", mean_layer, is_one ? NULL : constant_layer(weights_layer, weights, targets->channels));
    json_t *loss = is_one ? json_pack("{ss sf}", "type", "mse", "weight", weights[0])
                          : json_pack("{ss ss ss}", "type", "mse", "weights", weights_layer, "divisor", "count");
    json_object_del(root, "metrics");
    json_object_del(root, "outputs");
    bool failed = json_array_extend(json_object_get(root, "layers"), layers) != 0;
    json_decref(layers);
    return !json_object_update_new(root, json_pack("{so ss}", "loss", loss, "output", "prediction")) && !failed;
}

talus_status tl_regress(tl_model *network, const tl_dataset *dataset, const tl_notices *notices) {
    if (dataset->column_count <= network->input_count)
        return TALUS_OK; /* fitting says what is missing */
    const tl_column *column = &dataset->columns[network->input_count];
    if (column->photos || column->array.shape.rank > 2)
        return tl_fail(TALUS_BAD_INPUT, "%s: is not a few numbers for each item; give the model a loss such as mse",
                       column->name);
    tl_moments targets;
    TL_TRY(tl_moments_begin(&targets, column->array.shape.rank > 1 ? column->array.shape.dims[1] : 1, &network->arena));
    TL_TRY(tl_column_scan(column, tl_moments_add, &targets));
    tl_moments_finish(&targets);
    for (int64_t i = 0; i < targets.channels; i++)
        if (!isfinite(targets.mean[i]))
            return tl_fail(TALUS_BAD_INPUT, "%s: holds NaN or an infinity; remove those items", column->name);
    json_t *root = NULL;
    TL_TRY(tl_model_to_json(network, &root));
    if (!rewrite(root, network, &targets)) {
        json_decref(root);
        return tl_out_of_memory();
    }
    TL_TRY(redefine(network, root));
    if (network->training.clip_norm == 0)
        network->training.clip_norm = gradient_limit;
    tl_notify(notices,
              "%s learns to predict numbers: its loss is their mean squared error, as a part of their variance",
              network->name);
    return TALUS_OK;
}

talus_status tl_regress_like(tl_model *network, const tl_model *trained) {
    if (!tl_can_regress(network) || tl_model_layer_named(trained, mean_layer) < 0 ||
        tl_model_layer_named(network, mean_layer) >= 0)
        return TALUS_OK;
    tl_training training = network->training;
    json_t *root = NULL;
    TL_TRY(tl_model_to_json(trained, &root));
    TL_TRY(redefine(network, root));
    training.clip_norm = trained->training.clip_norm;
    network->training = training;
    return TALUS_OK;
}
