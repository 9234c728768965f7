/* Marvin's Loss layers. The four modes that it names but lacks are Caffe's layers of those names. */
#include "formats/marvin/marvin.h"

#include <string.h>

typedef enum loss_mode {
    STABLE_SOFTMAX,
    LOGISTIC,
    SMOOTH_L1,
    EUCLIDEAN,
    CONTRASTIVE,
    HINGE_L1,
    HINGE_L2,
    SIGMOID,
    INFOGAIN
} loss_mode;

typedef struct loss_rule {
    const char *type, *reduction;
    double factor; /* Marvin's loss over talus's */
    bool classifies;
} loss_rule;

static const loss_rule rules[] = {
    [STABLE_SOFTMAX] = {"cross_entropy", "mean", 1, true},
    [LOGISTIC] = {"cross_entropy", "mean", 1, true},
    [SMOOTH_L1] = {"smooth_l1", "mean", 1, false},
    [EUCLIDEAN] = {"mse", "mean", 0.5, false},
    [CONTRASTIVE] = {"contrastive", "mean", 1, false},
    [HINGE_L1] = {"hinge", "item_mean", 1, true},
    [HINGE_L2] = {"squared_hinge", "item_mean", 1, true},
    [SIGMOID] = {"binary_cross_entropy", "item_mean", 1, false},
    [INFOGAIN] = {"infogain", "mean", 1, true},
};

/* A column that needs no work is left to the loss, so that predicting does not ask for it. */
static talus_status take_target(tl_marvin *net, const tl_marvin_entry *entry, int input, tl_marvin_value *value) {
    TL_TRY(tl_marvin_peek(net, entry, input, value));
    tl_marvin_column *column = value->column;
    if (!column || !column->is_plain || column->is_input)
        return tl_marvin_take(net, entry, input, value);
    if (!column->is_target)
        net->targets[net->target_count++] = column;
    column->is_target = true;
    return TALUS_OK;
}

/* Labels that are compared to make a target hold one number each. */
static talus_status state_labels(tl_marvin *net, const tl_marvin_value *target) {
    const tl_marvin_entry *comparison = target->writer;
    for (int i = 0; comparison->type->translate == tl_marvin_element_wise && i < comparison->in.count; i++) {
        const tl_marvin_response *response = tl_marvin_find(net, comparison->in.items[i]);
        for (int phase = 0; phase < TL_MARVIN_PHASES; phase++)
            TL_TRY(tl_marvin_state_count(net, &response->in[phase], 1));
    }
    return tl_marvin_state_count(net, target, 1);
}

static talus_status connect_pair(tl_marvin *net, const tl_marvin_entry *entry, json_t *loss, tl_marvin_value *judged) {
    tl_marvin_value pair[2], same;
    TL_TRY(tl_marvin_take(net, entry, 0, &pair[0]));
    TL_TRY(tl_marvin_take(net, entry, 1, &pair[1]));
    TL_TRY(tl_marvin_match(net, entry, pair, 2));
    TL_TRY(take_target(net, entry, 2, &same));
    TL_TRY(state_labels(net, &same));
    *judged = pair[0];
    TL_TRY(tl_marvin_set(loss, "input", json_pack("[ss]", pair[0].layer, pair[1].layer)));
    TL_TRY(tl_marvin_set(loss, "margin", json_real(entry->margin)));
    return tl_marvin_set(loss, "target", json_string(same.layer));
}

static talus_status connect_matrix(tl_marvin *net, const tl_marvin_entry *entry, json_t *loss) {
    tl_marvin_value matrix;
    TL_TRY(tl_marvin_peek(net, entry, 2, &matrix));
    if (!matrix.fixed)
        return tl_fail(TALUS_BAD_INPUT, "Infogain's third input is its matrix; write it with a Tensor or a Constant");
    return tl_marvin_set(loss, "matrix",
                         tl_write_numbers(&(tl_numbers){tl_shape_count(&matrix.fixed->shape), matrix.fixed->data}));
}

static talus_status connect_weights(tl_marvin *net, const tl_marvin_entry *entry, json_t *loss) {
    tl_marvin_value weights;
    TL_TRY(take_target(net, entry, 2, &weights));
    bool are_inside = entry->mode == SMOOTH_L1 || entry->mode == EUCLIDEAN;
    TL_TRY(tl_marvin_set(loss, are_inside ? "weights_inside" : "weights_by_class", json_true()));
    return tl_marvin_set(loss, "weights", json_string(weights.layer));
}

static talus_status connect(tl_marvin *net, const tl_marvin_entry *entry, json_t *loss, tl_marvin_value *judged) {
    tl_marvin_value target;
    TL_TRY(tl_marvin_take(net, entry, 0, judged));
    TL_TRY(take_target(net, entry, 1, &target));
    TL_TRY(tl_marvin_set(loss, "input", json_string(judged->layer)));
    TL_TRY(tl_marvin_set(loss, "target", json_string(target.layer)));
    if (entry->mode == HINGE_L1 || entry->mode == HINGE_L2)
        TL_TRY(tl_marvin_set(loss, "labels", json_string("classes")));
    if (entry->values.count > 0 && rules[entry->mode].classifies)
        TL_TRY(tl_marvin_set(loss, "class_weights", tl_write_numbers(&entry->values)));
    if (entry->mode <= LOGISTIC && judged->writer->type->translate != tl_marvin_softmax)
        tl_notify(net->reader.lenient->notices,
                  "%s: layer \"%s\": the loss expects a Softmax after it; talus applies one", net->reader.model->source,
                  judged->layer);
    if (entry->in.count == 2)
        return TALUS_OK;
    return entry->mode == INFOGAIN ? connect_matrix(net, entry, loss) : connect_weights(net, entry, loss);
}

static const char *unused_name(const tl_marvin *net, const char *wanted) {
    size_t count = json_array_size(net->losses);
    for (size_t i = 0; i < count; i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(net->losses, i), "name")), wanted) == 0)
            return tl_arena_format(net->arena, "%s~%zu", wanted, count + 1);
    return strcmp(wanted, "accuracy") == 0 ? "accuracy~1" : wanted;
}

talus_status tl_marvin_loss(tl_marvin *net, const tl_marvin_entry *entry) {
    const loss_rule *rule = &rules[entry->mode];
    int fewest = entry->mode == CONTRASTIVE || entry->mode == INFOGAIN ? 3 : 2;
    if (entry->in.count < fewest || entry->in.count > 3)
        return tl_fail(TALUS_BAD_INPUT, "its mode takes %s inputs, not %d; correct \"in\"",
                       fewest == 3 ? "3" : "2 or 3", entry->in.count);
    const char *name = unused_name(net, entry->name), *phase = tl_phase_names[entry->phase];
    bool is_weighted = entry->values.count > 0 || entry->in.count > fewest;
    json_t *loss =
        json_pack("{ss ss ss ss ss sf}", "type", rule->type, "name", name, "phase", phase, "reduction", rule->reduction,
                  "divisor", is_weighted ? "count" : "weights", "weight", rule->factor * entry->loss_weight);
    TL_TRY(tl_marvin_append(net->losses, loss));
    tl_marvin_value judged;
    TL_TRY((entry->mode == CONTRASTIVE ? connect_pair : connect)(net, entry, loss, &judged));
    if (!net->output || entry->phase != TL_IN_TRAINING || net->output_trains_only) {
        net->output = judged.layer;
        net->output_trains_only = entry->phase == TL_IN_TRAINING;
    }
    return tl_marvin_append(json_object_get(net->job, "losses"),
                            json_pack("{ss sf sf sb sb sb}", "name", name, "factor", rule->factor, "weight",
                                      entry->loss_weight, "train", tl_marvin_runs(entry, TL_MARVIN_TRAINING), "test",
                                      tl_marvin_runs(entry, TL_MARVIN_TESTING), "accuracy", rule->classifies));
}

/* The output's is plainly "accuracy", and holds in both phases. */
static talus_status add_accuracy(tl_marvin *net, json_t *loss, json_t *shown, bool *has_main) {
    const char *input = json_string_value(json_object_get(loss, "input"));
    bool is_main = !*has_main && strcmp(input, net->output) == 0;
    *has_main |= is_main;
    const char *name =
        is_main ? "accuracy"
                : tl_arena_format(net->arena, "%s.accuracy", json_string_value(json_object_get(loss, "name")));
    TL_TRY(tl_marvin_set(shown, "accuracy", json_string(name)));
    return tl_marvin_append(json_object_get(net->model, "metrics"),
                            json_pack("{ss ss ss sO sO*}", "type", "accuracy", "name", name, "input", input, "target",
                                      json_object_get(loss, "target"), "phase",
                                      is_main ? NULL : json_object_get(loss, "phase")));
}

/* With no loss, the output is what the last layer of the testing phase writes. */
static talus_status choose_output(tl_marvin *net) {
    for (int phase = TL_MARVIN_TESTING; phase >= 0; phase--)
        for (int i = net->entry_count - 1; i >= 0 && !net->output; i--) {
            const tl_marvin_entry *entry = &net->entries[i];
            if (entry->in.count > 0 && entry->out.count > 0 && tl_marvin_runs(entry, phase)) {
                const tl_marvin_response *response = tl_marvin_find(net, entry->out.items[0]);
                net->output = response ? response->in[phase].layer : NULL;
            }
        }
    return net->output ? TALUS_OK : tl_fail(TALUS_BAD_INPUT, "it has no layer that computes; add one");
}

/* Where one loss trains, its weight goes to the gradient alone, so that the loss is reported as Marvin shows it. */
talus_status tl_marvin_finish_losses(tl_marvin *net) {
    TL_TRY(choose_output(net));
    size_t training_count = 0, trained = 0;
    bool has_main = false;
    json_t *shown = json_object_get(net->job, "losses");
    for (size_t i = 0; i < json_array_size(net->losses); i++) {
        json_t *loss = json_array_get(net->losses, i), *entry = json_array_get(shown, i);
        if (net->output_trains_only) /* or there would be nothing to evaluate */
            json_object_del(loss, "phase");
        if (json_is_true(json_object_get(entry, "accuracy")))
            TL_TRY(add_accuracy(net, loss, entry, &has_main));
        if (json_is_true(json_object_get(entry, "train"))) {
            training_count++;
            trained = i;
        }
    }
    if (training_count != 1)
        return TALUS_OK;
    net->gradient_scale = json_number_value(json_object_get(json_array_get(shown, trained), "weight"));
    return tl_marvin_set(json_array_get(net->losses, trained), "weight",
                         json_incref(json_object_get(json_array_get(shown, trained), "factor")));
}
