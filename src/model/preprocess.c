#include "model/lowering.h"

const tl_preprocessing tl_default_preprocessing = {.scale = 1};

const tl_key tl_preprocessing_keys[] = {
    {"scale", TL_KEY_NUMBER, offsetof(tl_preprocessing, scale), TL_ANY_NUMBER},
    {"mean", TL_KEY_NUMBER, offsetof(tl_preprocessing, mean), TL_ANY_NUMBER},
    {0},
};

tl_value *tl_preprocess(tl_lowering *lowering, int column) {
    tl_graph *graph = lowering->graph;
    const tl_preprocessing *preprocessing = &lowering->model->columns[column].preprocessing;
    talus_dtype dtype = tl_column_type(lowering, column);
    bool is_raw = preprocessing->scale == 1 && preprocessing->mean == 0;
    tl_value *x = tl_lower_batch(lowering, column, is_raw ? dtype : graph->real);
    x = tl_times(graph, x, preprocessing->scale);
    if (preprocessing->mean != 0)
        x = tl_subtract(graph, x, tl_constant(graph, preprocessing->mean));
    return tl_as_type(graph, x, dtype);
}
