/* A loss that needs probabilities works from the scores before the softmax or sigmoid, where nothing has been rounded
 * to 0 or 1. It takes over the one that its layer ends in, or adds its own. */
#include "model/losses/losses.h"

static int see_through(const tl_model *model, int layer, bool training) {
    while (tl_passes_on(model, layer, training))
        layer = model->layers[layer].inputs[0];
    return layer;
}

static tl_squashing ending(const tl_layer *layer) {
    if (tl_ends_in_softmax(layer))
        return TL_BY_SOFTMAX;
    return layer->activation.kind == TL_ACTIVATE_SIGMOID ? TL_BY_SIGMOID : TL_UNSQUASHED;
}

tl_squashing tl_measure_squashing(const tl_model *model, const tl_measure *measure, bool training) {
    const tl_layer *layer = &model->layers[see_through(model, measure->inputs[0].layer, training)];
    tl_squashing wanted = measure->type->squashing, own = ending(layer);
    if (wanted == TL_BY_EITHER && own != TL_UNSQUASHED)
        wanted = own;
    else if (wanted == TL_BY_EITHER)
        wanted = measure->has_classes && layer->shape.dims[0] > 1 ? TL_BY_SOFTMAX : TL_BY_SIGMOID;
    return measure->from == TL_AS_PROBABILITIES && own != wanted ? TL_UNSQUASHED : wanted;
}

tl_squashing tl_layer_squashing(const tl_model *model, int layer, bool training) {
    for (int i = 0; i < model->loss_count; i++) {
        tl_squashing squashing = tl_measure_squashing(model, &model->measures[i], training);
        if (model->measures[i].inputs[0].layer == layer && squashing != TL_UNSQUASHED)
            return squashing;
    }
    return TL_UNSQUASHED;
}

tl_squashing tl_added_squashing(const tl_model *model, int layer) {
    tl_squashing squashing = model->origin.is_imported ? TL_UNSQUASHED : tl_layer_squashing(model, layer, false);
    return ending(&model->layers[see_through(model, layer, false)]) == squashing ? TL_UNSQUASHED : squashing;
}

tl_value *tl_lower_scores(tl_lowering *lowering, int layer, tl_squashing squashing) {
    layer = see_through(lowering->model, layer, lowering->training);
    return tl_lower_result(lowering, layer,
                           squashing == TL_UNSQUASHED || ending(&lowering->model->layers[layer]) != squashing);
}

tl_value *tl_squash(tl_graph *graph, tl_value *scores, tl_squashing squashing) {
    if (squashing == TL_BY_SOFTMAX)
        return tl_softmax(graph, scores);
    scores = tl_as_type(graph, scores, graph->real);
    return squashing == TL_BY_SIGMOID ? tl_unary(graph, TL_SIGMOID, scores) : scores;
}
