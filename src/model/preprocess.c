/* Preprocessing as it is stated: its keys, its checks, and its mean image. augment.c lowers it. */
#include "core/array.h"
#include "core/numbers.h"
#include "model/layers/layers.h"
#include "model/parameters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const filters[] = {"bilinear", "bicubic", "opencv_linear", NULL};
static const char *const pixel_orders[] = {"rgb", "bgr", "bgr_interleaved", NULL};

#define KEY(name, kind) #name, kind, .offset = offsetof(tl_preprocessing, name)

const tl_preprocessing tl_default_preprocessing = {0};

const tl_key tl_preprocessing_keys[] = {
    {KEY(scale, TL_KEY_NUMBERS), TL_ANY_NUMBER},
    {KEY(mean, TL_KEY_NUMBERS), TL_ANY_NUMBER},
    {KEY(deviation, TL_KEY_NUMBERS), TL_POSITIVE},
    {KEY(mean_image, TL_KEY_FLAG)},
    {KEY(mean_file, TL_KEY_TEXT)},
    {KEY(resize, TL_KEY_AXES), TL_EXTENT_FROM(1)},
    {KEY(crop, TL_KEY_AXES), TL_EXTENT_FROM(1)},
    {KEY(interpolation, TL_KEY_CHOICE), .choices = filters},
    {KEY(pixels, TL_KEY_CHOICE), .choices = pixel_orders},
    {KEY(columns, TL_KEY_TEXTS)},
    {KEY(targets, TL_KEY_TEXTS)},
    {0},
};

static double number_at(tl_numbers numbers, int64_t channel, double usual) {
    return numbers.count == 0 ? usual : numbers.values[numbers.count > 1 ? channel : 0];
}

tl_affine tl_preprocessing_affine(const tl_preprocessing *preprocessing, int64_t channel) {
    double deviation = number_at(preprocessing->deviation, channel, 1);
    return (tl_affine){number_at(preprocessing->scale, channel, 1) / deviation,
                       number_at(preprocessing->mean, channel, 0) / deviation};
}

int64_t tl_preprocessing_channels(const tl_preprocessing *preprocessing) {
    return tl_max(tl_max(preprocessing->scale.count, preprocessing->mean.count),
                  tl_max(preprocessing->deviation.count, 1));
}

static talus_status keep_numbers(tl_model *model, tl_numbers *numbers) {
    if (numbers->count > 0)
        numbers->values = tl_arena_copy(&model->arena, numbers->values, (size_t)numbers->count * sizeof(double));
    return numbers->count == 0 || numbers->values ? TALUS_OK : tl_out_of_memory();
}

static talus_status keep_texts(tl_model *model, tl_texts *texts) {
    if (texts->count == 0)
        return TALUS_OK;
    const char **copies = tl_arena_alloc(&model->arena, (size_t)texts->count, sizeof *copies);
    TL_TRY(copies ? tl_model_copy_names(model, texts->values, texts->count, copies) : tl_out_of_memory());
    texts->values = copies;
    return TALUS_OK;
}

talus_status tl_model_set_preprocessing(tl_model *model, int input, tl_preprocessing preprocessing) {
    TL_TRY(keep_numbers(model, &preprocessing.scale));
    TL_TRY(keep_numbers(model, &preprocessing.mean));
    TL_TRY(keep_numbers(model, &preprocessing.deviation));
    TL_TRY(keep_texts(model, &preprocessing.columns));
    TL_TRY(keep_texts(model, &preprocessing.targets));
    tl_preprocessing *own = &model->columns[input].preprocessing;
    preprocessing.mean_image = own->mean_image;
    preprocessing.mean_file = own->mean_file;
    *own = preprocessing;
    return TALUS_OK;
}

talus_status tl_model_set_scale(tl_model *model, int input, double scale) {
    tl_preprocessing preprocessing = model->columns[input].preprocessing;
    preprocessing.stated = true;
    preprocessing.scale = (tl_numbers){1, &scale};
    return tl_model_set_preprocessing(model, input, preprocessing);
}

/* Where the input is not the stated crop's size, the resize is in proportion. */
void tl_resized_extents(const tl_preprocessing *preprocessing, int rank, const int64_t *stored, const int64_t *size,
                        int64_t *resized) {
    const tl_axes *resize = &preprocessing->resize, *crop = &preprocessing->crop;
    int64_t shortest = stored[0];
    for (int axis = 1; axis < rank; axis++)
        shortest = tl_min(shortest, stored[axis]);
    for (int axis = 0; axis < rank; axis++) {
        int64_t extent = tl_has_crop(preprocessing) ? stored[axis] : size[axis];
        if (tl_has_resize(preprocessing)) {
            extent = resize->values[resize->for_all ? 0 : axis];
            if (tl_has_crop(preprocessing))
                extent = extent * size[axis] / crop->values[crop->for_all ? 0 : axis];
            if (resize->for_all)
                extent = (int64_t)fmin((double)extent * (double)stored[axis] / (double)shortest, TL_MAX_EXTENT);
        }
        resized[axis] = tl_max(extent, size[axis]);
    }
}

static talus_status check_count(const char *key, int64_t count, int64_t wanted, const char *what,
                                const tl_shape *shape) {
    if (count == wanted || count == 0)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT,
                   "preprocessing: \"%s\" lists %lld, but the input %s has %lld %s; give one number, or one for each",
                   key, (long long)count, tl_shape_label(shape).text, (long long)wanted, what);
}

/* A list that was written for the default input's colours becomes its mean for an input with other channels. */
static talus_status adapt_list(tl_model *model, tl_numbers *list, const tl_shape *shape) {
    if (list->count < 2 || list->count == shape->dims[0] || list->count != model->default_input_shape.dims[0])
        return TALUS_OK;
    double mean = 0;
    for (int64_t i = 0; i < list->count; i++)
        mean += list->values[i] / (double)list->count;
    *list = (tl_numbers){1, &mean};
    return keep_numbers(model, list);
}

talus_status tl_resolve_preprocessing(tl_model *model, int input) {
    tl_preprocessing *preprocessing = &model->columns[input].preprocessing;
    const tl_shape *shape = &model->columns[input].shape;
    TL_TRY(adapt_list(model, &preprocessing->mean, shape));
    TL_TRY(adapt_list(model, &preprocessing->deviation, shape));
    const struct {
        const char *key;
        int64_t count;
    } lists[] = {{"scale", preprocessing->scale.count},
                 {"mean", preprocessing->mean.count},
                 {"deviation", preprocessing->deviation.count}};
    for (int i = 0; i < TL_LENGTH(lists); i++)
        if (lists[i].count > 1)
            TL_TRY(check_count(lists[i].key, lists[i].count, shape->dims[0], "channel(s)", shape));
    TL_TRY(check_count("resize", preprocessing->resize.count, shape->rank - 1, "spatial axes", shape));
    TL_TRY(check_count("crop", preprocessing->crop.count, shape->rank - 1, "spatial axes", shape));
    preprocessing->mean_image |= preprocessing->mean_file != NULL;
    if (!preprocessing->mean_image)
        return TALUS_OK;
    tl_parameter mean = tl_turned_parameter(TL_STATISTIC, *shape, 0);
    mean.usual = TL_START_AT_0;
    return tl_declare_parameter(model, &model->layers[input], TL_WEIGHT, "mean", mean);
}

tl_parameter *tl_mean_image(const tl_model *model, int input) {
    bool has_one = input < model->input_count && model->columns[input].preprocessing.mean_image;
    return has_one ? &model->parameters[model->layers[input].parameters[TL_WEIGHT]] : NULL;
}

static talus_status read_mean_file(tl_model *model, const char *path, tl_parameter *mean, const tl_notices *notices) {
    tl_array stored;
    if (tl_file_exists(path)) {
        TL_TRY(tl_array_read(path, &stored));
    } else {
        tl_notify(notices, "%s: no such file, so no mean image is subtracted", path);
        TL_TRY(tl_array_create(TALUS_U8, &mean->shape, &stored));
    }
    talus_status status = TALUS_OK;
    if (tl_shape_count(&stored.shape) != mean->count)
        status = tl_fail(TALUS_BAD_INPUT, "%s: is %s, but the mean image must be as large as the input, %s", path,
                         tl_shape_label(&stored.shape).text, tl_shape_label(&mean->shape).text);
    if (status == TALUS_OK)
        status = tl_parameter_allocate(model, mean, &mean->values);
    if (status == TALUS_OK)
        tl_convert(mean->values, model->dtype, stored.data, stored.dtype, mean->count);
    tl_array_release(&stored);
    return status;
}

talus_status tl_read_mean_files(tl_model *model, const tl_notices *notices) {
    talus_status status = TALUS_OK;
    for (int i = 0; i < model->input_count && status == TALUS_OK; i++)
        if (model->columns[i].preprocessing.mean_file)
            status = read_mean_file(model, model->columns[i].preprocessing.mean_file, tl_mean_image(model, i), notices);
    for (int i = 0; i < model->input_count; i++)
        if (status == TALUS_OK)
            model->columns[i].preprocessing.mean_file = NULL;
        else if (tl_mean_image(model, i))
            free(tl_mean_image(model, i)->values);
    return status;
}
