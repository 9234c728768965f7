/* Connects losses and metrics to their layers, and lists the columns of their targets. */
#include "model/losses/losses.h"

#include <string.h>

static talus_status link_inputs(const tl_model *model, tl_measure *measure) {
    int wanted = measure->type->takes_two ? 2 : 1;
    if (measure->input_count == 0 && model->output_count >= wanted)
        for (; measure->input_count < wanted; measure->input_count++)
            measure->inputs[measure->input_count] = model->outputs[measure->input_count];
    if (measure->input_count != wanted)
        return tl_fail(TALUS_BAD_INPUT, "%s judges %s; name %s as its \"input\"", measure->type->name,
                       wanted == 2 ? "two layers" : "one layer", wanted == 2 ? "both" : "that");
    for (int i = 0; i < wanted; i++)
        TL_TRY(tl_link_reference(model, &measure->inputs[i]));
    return TALUS_OK;
}

static talus_status find_column(tl_model *model, const char *name, int *column) {
    for (*column = 0; *column < model->column_count; ++*column)
        if (strcmp(model->columns[*column].name, name) == 0)
            return TALUS_OK;
    TL_TRY(tl_check_name(name));
    if (model->column_count == TL_MAX_COLUMNS)
        return tl_fail(TALUS_BAD_INPUT, "the model has more than %d inputs and targets, which is the limit",
                       TL_MAX_COLUMNS);
    model->columns[model->column_count++] = (tl_model_column){.name = name,
                                                              .preprocessing = tl_default_preprocessing,
                                                              .is_exact = true,
                                                              .ignore = TL_NO_LABEL,
                                                              .measure = -1};
    return TALUS_OK;
}

/* A target that is not stated is never a layer, though one be named "label". */
static talus_status link_origin(tl_model *model, tl_origin *origin) {
    origin->layer = origin->name ? tl_model_layer_named(model, origin->name) : -1;
    const char *name = origin->layer >= 0 ? model->layers[origin->layer].name : origin->name;
    if (origin->layer < model->input_count)
        TL_TRY(find_column(model, name ? name : "label", &origin->column));
    if (origin->column >= 0 && origin->column < model->input_count)
        origin->layer = origin->column;
    return TALUS_OK;
}

static talus_status choose_labels(const tl_model *model, tl_measure *measure) {
    tl_target_rule rule = measure->type->target;
    if (rule == TL_CLASSES_ONLY && measure->labels == TL_NUMBER_LABELS)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s takes only classes as its target; remove \"labels\", or use soft_cross_entropy",
                       measure->type->name);
    if (rule == TL_PAIR_FLAG && measure->labels == TL_CLASS_LABELS)
        return tl_fail(TALUS_BAD_INPUT, "%s takes 1 or 0 as its target; remove \"labels\"", measure->type->name);
    const tl_model_column *column = measure->target.column >= 0 ? &model->columns[measure->target.column] : NULL;
    bool is_free = rule == TL_CLASSES_USUALLY || rule == TL_NUMBERS_USUALLY;
    if (measure->labels)
        measure->has_classes = measure->labels == TL_CLASS_LABELS;
    else if (is_free && column && column->measure >= 0)
        measure->has_classes = column->has_classes;
    else
        measure->has_classes = rule == TL_CLASSES_ONLY || rule == TL_CLASSES_USUALLY ||
                               (is_free && (measure->balanced || measure->ignore != TL_NO_LABEL));
    if (!measure->has_classes && measure->ignore != TL_NO_LABEL)
        return tl_fail(TALUS_BAD_INPUT, "\"ignore\" needs a target of classes; mask numbers with \"weights\"");
    return TALUS_OK;
}

static bool feeds_a_layer(const tl_model *model, int input) {
    for (int i = model->input_count; i < model->layer_count; i++)
        for (int j = 0; j < model->layers[i].input_count; j++)
            if (model->layers[i].inputs[j] == input)
                return true;
    return false;
}

/* The first measure of a column says what it holds, and later ones follow. */
static talus_status claim_column(tl_model *model, int index, int place, bool has_classes, int64_t *ignore) {
    tl_model_column *column = &model->columns[place];
    if (column->measure < 0) {
        column->measure = index;
        column->has_classes = has_classes;
        column->ignore = *ignore;
        column->is_exact |= !feeds_a_layer(model, place);
    }
    if (column->has_classes != has_classes || (*ignore != TL_NO_LABEL && *ignore != column->ignore))
        return tl_fail(TALUS_BAD_INPUT,
                       "it and \"%s\" read \"%s\" differently; give both the same \"labels\" and \"ignore\", or each "
                       "its own \"target\"",
                       model->measures[column->measure].name, column->name);
    *ignore = column->ignore;
    return TALUS_OK;
}

static talus_status link_measure(tl_model *model, int index) {
    tl_measure *measure = &model->measures[index];
    tl_origin *target = &measure->target, *weights = &measure->weights;
    target->layer = target->column = weights->layer = weights->column = -1;
    TL_TRY(link_inputs(model, measure));
    if (measure->type->target != TL_NO_TARGET) {
        TL_TRY(link_origin(model, target));
        TL_TRY(choose_labels(model, measure));
    }
    if (target->column >= 0)
        TL_TRY(claim_column(model, index, target->column, measure->has_classes, &measure->ignore));
    if (target->layer >= 0 && (measure->has_classes || measure->type->target == TL_PAIR_FLAG))
        tl_keep_exact(model, target->layer);
    if (measure->balanced && (!measure->has_classes || target->column < 0))
        return tl_fail(TALUS_BAD_INPUT,
                       "\"balanced\" needs a column of classes as the target; list the weights instead");
    if (!weights->name)
        return TALUS_OK;
    TL_TRY(link_origin(model, weights));
    return weights->column < 0 ? TALUS_OK : claim_column(model, index, weights->column, false, &(int64_t){TL_NO_LABEL});
}

static bool is_name_taken(const tl_model *model, int before, const char *name) {
    for (int i = 0; i < before; i++)
        if (strcmp(model->measures[i].name, name) == 0)
            return true;
    return false;
}

/* A metric's figure has its bare name, beside these. */
static bool is_figure_name(const char *name) {
    static const char *const names[] = {"loss",      "precision", "recall",     "f1", "iou",
                                        "confusion", "items",     "first_item", NULL};
    for (int i = 0; names[i]; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* One with no name has its type's, with a count from the second on. */
static talus_status name_measure(tl_model *model, int index) {
    tl_measure *measure = &model->measures[index];
    if (index >= model->loss_count && is_figure_name(measure->name))
        return tl_fail(TALUS_BAD_INPUT, "evaluation gives a figure of that name already; rename the metric");
    bool is_unnamed = measure->name == measure->type->name;
    for (int count = 2; measure->name && is_name_taken(model, index, measure->name); count++) {
        if (!is_unnamed)
            return tl_fail(TALUS_BAD_INPUT, "another loss or metric has that name; rename one");
        measure->name = tl_arena_format(&model->arena, "%s%d", measure->type->name, count);
    }
    return measure->name ? TALUS_OK : tl_out_of_memory();
}

static talus_status name_and_link(tl_model *model, int index) {
    TL_TRY(name_measure(model, index));
    return link_measure(model, index);
}

/* The best of the measures that classify: one of the test phase before one on the first output, before the rest. */
static int find_classifier(const tl_model *model, bool among_losses) {
    int best = -1, best_rank = -1;
    for (int i = 0; i < (among_losses ? model->loss_count : model->measure_count); i++) {
        const tl_measure *measure = &model->measures[i];
        bool classifies = among_losses ? (measure->has_classes && measure->type != &tl_wasserstein_loss) ||
                                             measure->type == &tl_soft_cross_entropy_loss
                                       : measure->type == &tl_accuracy_metric;
        int rank = 2 * tl_in_phase(measure->phase, false) + (measure->inputs[0].layer == model->outputs[0].layer);
        if (classifies && rank > best_rank) {
            best = i;
            best_rank = rank;
        }
    }
    return best;
}

static talus_status imply_accuracy(tl_model *model, const tl_measure *loss) {
    tl_measure accuracy;
    TL_TRY(tl_default_measure("accuracy", false, &accuracy));
    accuracy.is_implied = true;
    accuracy.phase = loss->inputs[0].layer == model->outputs[0].layer ? TL_ALWAYS : loss->phase;
    accuracy.input_count = 1;
    accuracy.inputs[0] = loss->inputs[0];
    accuracy.target = loss->target;
    accuracy.labels = loss->has_classes ? TL_CLASS_LABELS : TL_NUMBER_LABELS;
    accuracy.ignore = loss->ignore;
    if (loss->type == &tl_hinge_loss || loss->type == &tl_squared_hinge_loss)
        accuracy.threshold = 0;
    TL_TRY(tl_model_add_measure(model, &accuracy, false));
    model->classifier = model->measure_count - 1;
    return name_and_link(model, model->classifier);
}

talus_status tl_link_measures(tl_model *model) {
    for (int i = 0; i < model->measure_count; i++) {
        const char *name = model->measures[i].name;
        talus_status status = name_and_link(model, i);
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s \"%s\"", i < model->loss_count ? "loss" : "metric", name);
    }
    model->classifier = find_classifier(model, false);
    int loss = find_classifier(model, true);
    return model->classifier < 0 && loss >= 0 ? imply_accuracy(model, &model->measures[loss]) : TALUS_OK;
}
