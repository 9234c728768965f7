/* The list of types, and the keys that they have in common. */
#include "core/numbers.h"
#include "model/losses/losses.h"

const tl_measure_type *const tl_measure_types[] = {
    &tl_cross_entropy_loss,
    &tl_soft_cross_entropy_loss,
    &tl_binary_cross_entropy_loss,
    &tl_focal_loss,
    &tl_infogain_loss,
    &tl_dice_loss,
    &tl_wasserstein_loss,
    &tl_mse_loss,
    &tl_l1_loss,
    &tl_smooth_l1_loss,
    &tl_hinge_loss,
    &tl_squared_hinge_loss,
    &tl_multiclass_hinge_loss,
    &tl_contrastive_loss,
    &tl_gaussian_kl_loss,
    &tl_value_loss,
    &tl_accuracy_metric,
    &tl_top_k_metric,
    &tl_binary_accuracy_metric,
    &tl_distance_metric,
    NULL,
};

static const char *const labelling_names[] = {"usual", "classes", "numbers", NULL};
static const char *const reduction_names[] = {"mean", "item_mean", "sum", NULL};
static const char *const divisor_names[] = {"weights", "count", NULL};
static const char *const reading_names[] = {"scores", "probabilities", NULL};
static const char *const rescaling_names[] = {"none", "local", "global", NULL};

static const tl_key common_keys[] = {
    {"type", TL_KEY_CUSTOM, .required = true},
    {TL_MEASURE_KEY(name, TL_KEY_TEXT)},
    {"input", .kind = TL_KEY_CUSTOM},
    {TL_MEASURE_KEY(phase, TL_KEY_CHOICE), .choices = tl_phase_names},
    {0},
};

static const tl_key target_keys[] = {
    {"target", TL_KEY_TEXT, .offset = offsetof(tl_measure, target.name)},
    {TL_MEASURE_KEY(labels, TL_KEY_CHOICE), .choices = labelling_names},
    {TL_MEASURE_KEY(ignore, TL_KEY_INTEGER), .low = -(1 << 24), .high = 1 << 24},
    {0},
};

static const tl_key loss_keys[] = {
    {TL_MEASURE_KEY(weight, TL_KEY_NUMBER), TL_ANY_NUMBER},
    {TL_MEASURE_KEY(reduction, TL_KEY_CHOICE), .choices = reduction_names},
    {TL_MEASURE_KEY(divisor, TL_KEY_CHOICE), .choices = divisor_names},
    {TL_MEASURE_KEY(from, TL_KEY_CHOICE), .choices = reading_names},
    {"weights", TL_KEY_TEXT, .offset = offsetof(tl_measure, weights.name)},
    {TL_MEASURE_KEY(weights_by_class, TL_KEY_FLAG)},
    {"class_weights", .kind = TL_KEY_CUSTOM},
    {TL_MEASURE_KEY(class_counts, TL_KEY_NUMBERS), TL_AT_LEAST(0)},
    {TL_MEASURE_KEY(normalise, TL_KEY_CHOICE), .choices = rescaling_names},
    {0},
};

talus_status tl_default_measure(const char *type, bool is_loss, tl_measure *measure) {
    const char *names[TL_LENGTH(tl_measure_types)] = {0};
    for (int i = 0; tl_measure_types[i] && !(is_loss && tl_measure_types[i]->is_metric); i++)
        names[i] = tl_measure_types[i]->name;
    int index = 0;
    TL_TRY(tl_choose(is_loss ? "loss" : "metric", type, names, &index));
    *measure = (tl_measure){.type = tl_measure_types[index],
                            .name = names[index],
                            .ignore = TL_NO_LABEL,
                            .weight = 1,
                            .margin = 1,
                            .gamma = 2,
                            .alpha = -1,
                            .beta = 1,
                            .epsilon = 1e-5,
                            .threshold = 0.5,
                            .k = 5,
                            .iterations = 50};
    return TALUS_OK;
}

const char *tl_measure_type_name(const tl_measure *measure) {
    return measure->type->name;
}

void tl_measure_keys(const tl_measure *measure, const tl_key *tables[TL_MEASURE_TABLES]) {
    *tables++ = common_keys;
    if (measure->type->target != TL_NO_TARGET)
        *tables++ = target_keys;
    if (!measure->type->is_metric)
        *tables++ = loss_keys;
    if (measure->type->keys)
        *tables++ = measure->type->keys;
    *tables = NULL;
}
