/* The parts of a report's facts. Each gives a new reference, or NULL when memory runs out. */
#pragma once

#include "train/describe.h"
#include "train/report/report.h"

typedef enum tl_shading {
    TL_AS_SEEN,   /* bytes as they are, and other numbers from their least to their greatest */
    TL_AS_SIGNED, /* 0 is the middle */
    TL_AS_CLASSES /* a byte is a class: the number in the one channel, or the channel with the greatest */
} tl_shading;

typedef struct tl_view {
    const void *values;
    talus_dtype dtype;
    tl_shape shape; /* [channels, spatial...] */
    bool is_channels_last, is_bgr;
    tl_shading shading;
} tl_view;

/* picture.c. {width, height, channels, shading, pixels in base 64} of at most 96 on a side. A volume shows its middle
 * slice, and a sequence its channels as rows. */
json_t *tl_json_picture(const tl_view *view);

/* network.c. `seconds` is as tl_time_layers gives it. */
json_t *tl_json_graph(const tl_model *network, const double *seconds);
/* JSON's null if it has no weights to show. */
json_t *tl_json_filters(const tl_model *network);

/* curves.c. An object of the figures that are numbers. */
json_t *tl_json_figures(const talus_figures *figures);

/* findings.c. Adds to `findings` what the run's model makes of `items`, or of a sample of `most`: its figures, classes
 * and worst items. The model must have a measure in the test phase. */
talus_status tl_add_findings(talus_trainer *run, const tl_items *items, int64_t most, json_t *findings);
/* The one whose layer and target are shown. */
const tl_measure *tl_judged_measure(const tl_model *network);

typedef struct tl_verdict_on_item {
    int64_t item;
    double loss;
    int actual, predicted; /* classes; -1 unless an item has one label */
} tl_verdict_on_item;

/* items.c. `*described` has an item's target and prediction, and `with_source` its input, place and loss too. */
talus_status tl_describe_item(const talus_model *model, const tl_items *items, const tl_verdict_on_item *verdict,
                              bool with_source, json_t **described);
