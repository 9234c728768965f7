/* A column's batch on its way to the layers: its geometry, with any augmentation, and then its scale. */
#include "core/csv/cells.h"
#include "core/numbers.h"
#include "model/lowering.h"
#include "ops/warp/warp.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Both are clear of those of the layers, parameters and losses. */
enum { WARP_STREAM = 0x77617270, FIRST_TABLE = 1 << 16, TABLES_EACH = 3 };
enum { USUAL_SHIFT_DIVISOR = 8 };

static const double usual_least_area = 0.25;

static talus_status parse_word(char *word, tl_augmentation *augmentation) {
    enum { FLIP, VERTICAL_FLIP, CROP, SHIFT, RESIZE, NONE };
    static const char *const names[] = {"flip", "vflip", "crop", "shift", "resize", "none", NULL};
    char *equals = strchr(word, '=');
    double amount = equals ? tl_text_number(equals + 1) : NAN;
    if (equals)
        *equals = '\0';
    int choice = 0;
    TL_TRY(tl_choose("augmentation", word, names, &choice));
    bool fits = choice == SHIFT ? amount >= 0 && amount <= TL_MAX_EXTENT && amount == floor(amount)
                                : choice == RESIZE && amount > 0 && amount <= 1;
    if (equals && !fits)
        return tl_fail(TALUS_BAD_INPUT, "the augmentation \"%s\" cannot be \"%s\"; give it %s", word, equals + 1,
                       choice == SHIFT    ? "a whole number of positions, as in shift=2"
                       : choice == RESIZE ? "the least part of the area, up to 1, as in resize=0.08"
                                          : "no amount");
    augmentation->flip |= choice == FLIP;
    augmentation->vertical_flip |= choice == VERTICAL_FLIP;
    augmentation->crop |= choice == CROP;
    if (choice == SHIFT)
        augmentation->shift = equals ? (int64_t)amount : -1;
    if (choice == RESIZE)
        augmentation->least_area = equals ? amount : usual_least_area;
    return TALUS_OK;
}

talus_status tl_augmentation_parse(const char *list, tl_augmentation *augmentation) {
    *augmentation = (tl_augmentation){0};
    for (const char *at = list; at && *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        tl_label word;
        snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(at, ", "), at);
        TL_TRY(parse_word(word.text, augmentation));
    }
    return TALUS_OK;
}

bool tl_augments(const tl_augmentation *augmentation) {
    return augmentation->flip || augmentation->vertical_flip || augmentation->crop || augmentation->shift != 0 ||
           augmentation->least_area > 0;
}

bool tl_is_mask(const tl_model *model, int column) {
    const tl_shape *shape = &model->columns[column].shape, *image = &model->columns[0].shape;
    return column >= model->input_count && !tl_column_has_rows(model, column) && shape->rank == image->rank &&
           tl_shape_count(shape) > shape->dims[0] &&
           memcmp(shape->dims + 1, image->dims + 1, (size_t)(shape->rank - 1) * sizeof *shape->dims) == 0;
}

static bool is_image(const tl_model *model, int column) {
    const tl_model_column *stated = &model->columns[column];
    return column < model->input_count && tl_shape_count(&stated->shape) > stated->shape.dims[0] &&
           (column == 0 || stated->shape.rank == model->columns[0].shape.rank) && (column == 0 || !stated->is_exact);
}

talus_status tl_check_augmentation(const tl_model *model) {
    tl_augmentation augmentation;
    TL_TRY(tl_augmentation_parse(model->training.augment, &augmentation));
    if (!tl_augments(&augmentation))
        return TALUS_OK;
    const tl_shape *image = &model->columns[0].shape;
    if (image->rank < 2 + augmentation.vertical_flip)
        return tl_fail(TALUS_BAD_INPUT, "the input %s has too few spatial axes for \"%s\"; train without augmentation",
                       tl_shape_label(image).text, model->training.augment);
    for (int i = model->input_count; i < model->column_count; i++) {
        const tl_shape *shape = &model->columns[i].shape;
        if (!tl_is_mask(model, i) && tl_shape_count(shape) > shape->dims[0])
            return tl_fail(TALUS_BAD_INPUT,
                           "the target \"%s\" is %s, so it cannot be moved with the input %s; give both the same "
                           "extents, or train without augmentation",
                           model->columns[i].name, tl_shape_label(shape).text, tl_shape_label(image).text);
    }
    return TALUS_OK;
}

/* Gives false if it would change nothing. */
static bool plan_warp(const tl_lowering *lowering, int column, tl_warping *how) {
    const tl_model *model = lowering->model;
    const tl_model_column *stated = &model->columns[column];
    const tl_feed_column *form = &lowering->feed->columns[column];
    const tl_preprocessing *geometry = &model->columns[column < model->input_count ? column : 0].preprocessing;
    const int64_t *size = stated->shape.dims + 1, *stored = form->stored.rank ? form->stored.dims + 1 : size;
    int rank = stated->shape.rank - 1;
    bool is_resized = memcmp(stored, size, (size_t)rank * sizeof *size) != 0;
    tl_augmentation wanted = {0};
    if (lowering->training && (is_image(model, column) || tl_is_mask(model, column)))
        tl_augmentation_parse(model->training.augment, &wanted); /* resolving has checked it */
    if (wanted.crop && !tl_has_crop(geometry) && !is_resized && wanted.shift == 0)
        wanted.shift = -1; /* there is nothing to crop away, so it is as if padded first */
    *how = (tl_warping){.least_area = form->framed ? 0 : wanted.least_area,
                        .is_nearest = stated->has_classes,
                        .fill = stated->has_classes && stated->ignore != TL_NO_LABEL ? stated->ignore : 0,
                        .stream = WARP_STREAM};
    how->is_placed_at_random = wanted.crop || how->least_area > 0;
    int64_t resized[TL_MAX_SPATIAL];
    if (is_resized)
        tl_resized_extents(geometry, rank, stored, size, resized);
    for (int axis = 0; axis < rank; axis++) {
        how->size[axis] = size[axis];
        how->box[axis] =
            is_resized ? tl_max((size[axis] * stored[axis] + resized[axis] / 2) / resized[axis], 1) : size[axis];
        how->shift[axis] = wanted.shift < 0 ? size[axis] / USUAL_SHIFT_DIVISOR : tl_min(wanted.shift, size[axis] - 1);
        how->flip[axis] = axis == tl_min(1, rank - 1) ? wanted.flip : axis == 0 && wanted.vertical_flip;
    }
    return is_resized || wanted.flip || wanted.vertical_flip || wanted.shift != 0 || how->least_area > 0;
}

/* NULL if it is not stated, or is `neutral`. A list is repeated to fill a row. */
static tl_value *lower_numbers(tl_lowering *lowering, int table, tl_numbers numbers, int64_t row, double neutral) {
    if (numbers.count > 1)
        return tl_lower_repeated_table(lowering, table, numbers, TL_SHAPE(row));
    return numbers.count == 0 || numbers.values[0] == neutral ? NULL : tl_constant(lowering->graph, numbers.values[0]);
}

/* The CPU would apply a list of three colours three elements at a time, so x is taken as whole rows of an image. */
static tl_value *normalise(tl_lowering *lowering, int column, tl_value *x) {
    static const tl_code codes[TABLES_EACH] = {TL_MULTIPLY, TL_SUBTRACT, TL_DIVIDE};
    const tl_preprocessing *preprocessing = &lowering->model->columns[column].preprocessing;
    const tl_numbers lists[TABLES_EACH] = {preprocessing->scale, preprocessing->mean, preprocessing->deviation};
    const tl_shape shape = x->shape;
    int64_t row = shape.dims[shape.rank - 1] * (shape.rank > 2 ? shape.dims[shape.rank - 2] : 1);
    bool by_rows = tl_preprocessing_channels(preprocessing) > 1 && shape.rank > 2;
    if (by_rows)
        x = tl_reshape(lowering->graph, x, TL_SHAPE(x->count / row, row));
    for (int i = 0; i < TABLES_EACH; i++) {
        tl_value *operand =
            lower_numbers(lowering, FIRST_TABLE + TABLES_EACH * column + i, lists[i], row, codes[i] != TL_SUBTRACT);
        x = operand ? tl_binary(lowering->graph, codes[i], x, operand) : x;
    }
    return by_rows ? tl_reshape(lowering->graph, x, shape) : x;
}

tl_value *tl_preprocess(tl_lowering *lowering, int column) {
    tl_graph *graph = lowering->graph;
    const tl_model *model = lowering->model;
    const tl_preprocessing *preprocessing = &model->columns[column].preprocessing;
    const tl_parameter *mean_image = tl_mean_image(model, column);
    tl_affine first = tl_preprocessing_affine(preprocessing, 0);
    bool is_raw =
        !mean_image && tl_preprocessing_channels(preprocessing) == 1 && first.factor == 1 && first.offset == 0;
    talus_dtype dtype = tl_column_type(lowering, column);
    tl_warping how;
    bool warps = plan_warp(lowering, column, &how);
    tl_value *x = tl_lower_batch(lowering, column, is_raw && !warps ? dtype : graph->real);
    if (warps)
        x = tl_warp(graph, x, tl_lower_counters(lowering), &how, graph->real);
    if (mean_image)
        x = tl_subtract(graph, x, tl_lower_master(lowering, (int)(mean_image - model->parameters)));
    if (x && !is_raw)
        x = normalise(lowering, column, x);
    return warps && model->columns[column].has_classes && column >= model->input_count ? x
                                                                                       : tl_as_type(graph, x, dtype);
}
