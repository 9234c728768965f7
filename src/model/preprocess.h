/* What happens to a column of the data before layers and losses see it. Lists belong to the model's arena, or are
 * static. */
#pragma once

#include "model/layer.h"
#include "model/parameter.h"

typedef enum tl_filter { TL_BILINEAR, TL_BICUBIC, TL_OPENCV_LINEAR } tl_filter;
typedef enum tl_pixel_order { TL_RGB, TL_BGR, TL_BGR_INTERLEAVED } tl_pixel_order;

/* An item is resized and cropped to the input's shape. The network then sees
 * ((x - mean image) * scale - mean) / deviation. Zeroed, this does nothing. */
typedef struct tl_preprocessing {
    bool stated;
    tl_numbers scale, mean, deviation; /* each has none, one, or one for each channel */
    bool mean_image;                   /* it is the stored tensor INPUT.mean */
    const char *mean_file;             /* fills that when the model is resolved, and is then NULL */
    tl_axes resize;                    /* one number is the shortest side */
    tl_axes crop;
    tl_filter interpolation;
    tl_pixel_order pixels;
    tl_texts columns, targets; /* of the table that the model was trained on */
} tl_preprocessing;

extern const tl_preprocessing tl_default_preprocessing;
extern const tl_key tl_preprocessing_keys[];

/* Scale, mean and deviation in one: x * factor - offset. */
typedef struct tl_affine {
    double factor, offset;
} tl_affine;

tl_affine tl_preprocessing_affine(const tl_preprocessing *preprocessing, int64_t channel);
/* How many channels its lists are for; 1 if all are treated alike. */
int64_t tl_preprocessing_channels(const tl_preprocessing *preprocessing);
/* Gives an input the model's own copy of another's, but for the mean image, which is a parameter. */
talus_status tl_model_set_preprocessing(tl_model *model, int input, tl_preprocessing preprocessing);
/* States one scale for an input. */
talus_status tl_model_set_scale(tl_model *model, int input, double scale);

static inline bool tl_has_crop(const tl_preprocessing *preprocessing) {
    return preprocessing->crop.for_all || preprocessing->crop.count > 0;
}

static inline bool tl_has_resize(const tl_preprocessing *preprocessing) {
    return preprocessing->resize.for_all || preprocessing->resize.count > 0;
}

/* The `rank` spatial extents that an item is resized to, before `size` is cut from it. None is below `size`. */
void tl_resized_extents(const tl_preprocessing *preprocessing, int rank, const int64_t *stored, const int64_t *size,
                        int64_t *resized);

/* What `train.augment` asks for. */
typedef struct tl_augmentation {
    bool flip, vertical_flip, crop;
    int64_t shift;     /* in positions; -1 for an eighth of each extent */
    double least_area; /* of a random part that is resized to the input's shape; 0 for none */
} tl_augmentation;

/* `list` may be NULL. */
talus_status tl_augmentation_parse(const char *list, tl_augmentation *augmentation);
bool tl_augments(const tl_augmentation *augmentation);
/* Whether a resolved model's augmentation is valid, and can move its targets with its inputs. */
talus_status tl_check_augmentation(const tl_model *model);
/* Whether a column is a target with a value for each position of the first input, whose geometry it then shares. */
bool tl_is_mask(const tl_model *model, int column);

/* For tl_model_resolve, once an input has its shape: checks the lists against it, and declares its mean image. */
talus_status tl_resolve_preprocessing(tl_model *model, int input);
/* And as its last step. A failure leaves no values. */
talus_status tl_read_mean_files(tl_model *model, const tl_notices *notices);
/* NULL if that input has none. */
tl_parameter *tl_mean_image(const tl_model *model, int input);

/* This run's batch of a column, input or target: preprocessed, with channels last. Class indices that are no input keep
 * their type, unless warped; other targets and exact inputs are `real`. It is made anew on each call: see
 * tl_lower_column. */
tl_value *tl_preprocess(tl_lowering *lowering, int column);
