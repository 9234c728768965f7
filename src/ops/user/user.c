#include "ops/user/user.h"

#include "ops/build.h"
#include "ops/user/task.h"

const char *const tl_user_tensor_names[] = {"x", "x2", "x3", "x4", "weight", "bias", "y", "dy"};

static const tl_op backward = {"kernel_gradient", sizeof(tl_user_params), .prepare = tl_user_prepare};

/* `tensors` is in the order of tl_user_tensor_names. */
static tl_value *append(tl_graph *graph, const tl_op *op, tl_user_params params, tl_value *const *tensors, int count,
                        tl_shape shape) {
    tl_application application = {op, &params, 1, .outputs = {tl_graph_value(graph, graph->real, shape)}};
    for (int i = 0, next = 0; i < TL_USER_TENSORS; i++) {
        params.inputs[i] = i < count && tensors[i] ? next : -1;
        if (params.inputs[i] >= 0)
            application.inputs[next++] = tensors[i];
    }
    tl_apply(graph, &application);
    return graph->status == TALUS_OK ? application.outputs[0] : NULL;
}

/* Every gradient gets a node. Those that nothing needs are pruned before their kernels are looked for. */
static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    const tl_user_params *forward = node->params;
    tl_value *tensors[TL_USER_TENSORS] = {
        [TL_USER_Y] = node->outputs[0].value, [TL_USER_DY] = tl_cast(graph, of_outputs[0], graph->real)};
    for (int i = 0; i < TL_USER_OPERANDS; i++)
        tensors[i] = forward->inputs[i] < 0 ? NULL : node->inputs[forward->inputs[i]].value;
    for (int i = 0; i < TL_USER_OPERANDS; i++)
        if (tensors[i])
            of_inputs[forward->inputs[i]] = append(graph, &backward, (tl_user_params){forward->kernels, i}, tensors,
                                                   TL_USER_TENSORS, tensors[i]->shape);
}

static const tl_op forward = {"kernel", sizeof(tl_user_params), .prepare = tl_user_prepare, .gradient = gradient};

tl_value *tl_user_operation(tl_graph *graph, const tl_user_kernels *kernels, tl_value *const *operands,
                            tl_shape shape) {
    return append(graph, &forward, (tl_user_params){*kernels, TL_USER_Y}, operands, TL_USER_OPERANDS, shape);
}
