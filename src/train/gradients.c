/* talus_model_check_gradients. Each kernel layer is tried alone, on made-up data: for a random dy, its gradient kernels
 * must give the slopes of the sum of y * dy. */
#include "core/random.h"
#include "model/layers/kernel.h"
#include "model/layers/layers.h"
#include "plan/gradient.h"
#include "plan/trial.h"
#include "train/handles.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 3, MOST_SAMPLES = 48, EVERY_ELEMENT = -1 };

typedef struct check {
    const tl_model *network;
    const tl_layer *layer;
    tl_target target;
    talus_gradient_options options;
    const bool *learns; /* by layer: whether a parameter decides its result */
    json_t *report;

    tl_trial trial;
    int64_t counts[TL_USER_OPERANDS], y_count;
    double *operands[TL_USER_OPERANDS], *gradients[TL_USER_OPERANDS], *y, *dy;
    double *saved, *slopes, *y_above; /* of the operand in hand, its gradient, and y after a step up */
} check;

static double draw(const check *self, int stream, int64_t i) {
    return tl_random_uniform(self->options.seed, (uint32_t)stream, 0, (uint64_t)i);
}

static tl_value *add_input(check *self, int operand, tl_shape shape, double **elements) {
    tl_value *value = tl_trial_input(&self->trial, shape);
    if (!value)
        return NULL;
    *elements = self->trial.tensors[value->slot].elements;
    double low = operand < TL_USER_OPERANDS ? self->options.low : -1;
    double high = operand < TL_USER_OPERANDS ? self->options.high : 1;
    for (int64_t i = 0; i < value->count; i++)
        (*elements)[i] = (float)(low + (high - low) * draw(self, operand, i));
    return value;
}

static talus_status start(check *self, talus_dtype dtype) {
    TL_TRY(tl_trial_begin(&self->trial, dtype));
    tl_graph *graph = self->trial.graph;
    tl_graph_set_origin(graph, self->layer->name);
    tl_value *operands[TL_USER_OPERANDS] = {0}, *wanted[TL_USER_OPERANDS], *gradients[TL_USER_OPERANDS];
    int places[TL_USER_OPERANDS], count = 0;
    for (int i = 0; i < TL_USER_OPERANDS; i++) {
        tl_shape shape = tl_kernel_layer_shape(self->network, self->layer, i, ROWS);
        self->gradients[i] = NULL;
        self->counts[i] = tl_shape_count(&shape);
        operands[i] = shape.rank ? add_input(self, i, shape, &self->operands[i]) : NULL;
        if (operands[i] && (i >= TL_USER_INPUTS || self->learns[self->layer->inputs[i]])) {
            places[count] = i;
            wanted[count++] = operands[i];
        }
    }
    tl_value *y = tl_kernel_layer_apply(graph, self->network, self->layer, operands);
    if (!y)
        return graph->status;
    self->y_count = y->count;
    tl_value *dy = add_input(self, TL_USER_OPERANDS, y->shape, &self->dy);
    tl_gradients(graph, tl_sum(graph, tl_multiply(graph, y, dy), 0, y->shape.rank - 1), wanted, count, gradients);
    self->y = tl_trial_output(&self->trial, y);
    for (int i = 0; i < count; i++)
        self->gradients[places[i]] = tl_trial_output(&self->trial, gradients[i]);
    return tl_trial_plan(&self->trial, self->target.device, &self->target.planning);
}

/* A direction is one element, or EVERY_ELEMENT with random signs, which finds a fault that the samples miss. */
static double along(const check *self, int64_t direction, int64_t i) {
    if (direction != EVERY_ELEMENT)
        return i == direction;
    return draw(self, TL_USER_OPERANDS + 1, i) < 0.5 ? -1 : 1;
}

static talus_status run_moved(check *self, int operand, int64_t direction, double step) {
    for (int64_t i = 0; i < self->counts[operand]; i++)
        self->operands[operand][i] = self->saved[i] + step * along(self, direction, i);
    return tl_trial_run(&self->trial, 1);
}

static talus_status measure_slope(check *self, int operand, int64_t direction, double step, double *slope) {
    TL_TRY(run_moved(self, operand, direction, step));
    memcpy(self->y_above, self->y, (size_t)self->y_count * sizeof(double));
    TL_TRY(run_moved(self, operand, direction, -step));
    *slope = 0;
    for (int64_t i = 0; i < self->y_count; i++)
        *slope += (self->y_above[i] - self->y[i]) * self->dy[i] / (2 * step);
    return TALUS_OK;
}

static talus_status refuse(const check *self, int operand, int64_t direction, double claimed, double measured) {
    const char *name = tl_user_tensor_names[operand];
    if (!isfinite(measured))
        return tl_fail(TALUS_BAD_INPUT, "y is not finite for inputs from %g to %g; give a range that the kernel takes",
                       self->options.low, self->options.high);
    if (direction == EVERY_ELEMENT)
        return tl_fail(TALUS_BAD_INPUT,
                       "along a random direction, d%s gives the slope %.6g, but finite differences give %.6g; some "
                       "of its elements are wrong, so correct its kernel",
                       name, claimed, measured);
    return tl_fail(TALUS_BAD_INPUT, "d%s[%" PRId64 "] is %.6g, but finite differences give %.6g; correct its kernel",
                   name, direction, claimed, measured);
}

/* A small step meets fewer kinks, and a large one less rounding, so the slope need only agree at one of them. */
static talus_status check_direction(check *self, int operand, int64_t direction, double *worst) {
    static const double steps[] = {1e-6, 1e-4, 1e-3, 1e-2};
    bool is_f64 = self->trial.storage == TALUS_F64;
    double claimed = 0, scale = 0, measured = 0, tolerance = is_f64 ? 1e-4 : 1e-2;
    for (int64_t i = 0; i < self->counts[operand]; i++) {
        claimed += along(self, direction, i) ? along(self, direction, i) * self->slopes[i] : 0;
        scale = direction == EVERY_ELEMENT ? hypot(scale, self->slopes[i]) : fmax(scale, fabs(self->slopes[i]) / 10);
    }
    for (int i = is_f64 ? 0 : 1; i < TL_LENGTH(steps); i++) {
        double step = steps[i] * (self->options.high - self->options.low) / 2, slope = 0;
        TL_TRY(measure_slope(self, operand, direction, step, &slope));
        double error = slope == claimed ? 0 : fabs(slope - claimed) / fmax(scale, fabs(slope));
        if (error <= tolerance) {
            *worst = fmax(*worst, error);
            return TALUS_OK;
        }
        measured = i == (is_f64 ? 0 : 2) ? slope : measured;
    }
    return refuse(self, operand, direction, claimed, measured);
}

static talus_status check_elements(check *self, int operand) {
    int64_t count = self->counts[operand], samples = tl_min(count, MOST_SAMPLES);
    double worst = 0;
    memcpy(self->saved, self->operands[operand], (size_t)count * sizeof(double));
    TL_TRY(tl_trial_run(&self->trial, 1));
    memcpy(self->slopes, self->gradients[operand], (size_t)count * sizeof(double));
    for (int64_t i = 0; i < samples; i++) /* from the first element to the last */
        TL_TRY(check_direction(self, operand, i * (count - 1) / tl_max(samples - 1, 1), &worst));
    TL_TRY(check_direction(self, operand, EVERY_ELEMENT, &worst));
    memcpy(self->operands[operand], self->saved, (size_t)count * sizeof(double));
    json_t *row = json_pack("{s:s, s:s+, s:s, s:I, s:f}", "layer", self->layer->name, "tensor", "d",
                            tl_user_tensor_names[operand], "dtype", tl_dtype_name(self->trial.storage), "elements",
                            (json_int_t)count, "error", worst);
    return json_array_append_new(self->report, row) == 0 ? TALUS_OK : tl_out_of_memory();
}

static talus_status check_operand(check *self, int operand) {
    int64_t count = self->counts[operand];
    self->saved = malloc((size_t)(2 * count + self->y_count) * sizeof(double));
    if (!self->saved)
        return tl_out_of_memory();
    self->slopes = self->saved + count;
    self->y_above = self->slopes + count;
    talus_status status = check_elements(self, operand);
    free(self->saved);
    return status;
}

static talus_status check_layer(check *self) {
    talus_status status = self->target.device->has_f64 ? start(self, TALUS_F64) : TALUS_BAD_INPUT;
    if (status == TALUS_BAD_INPUT && self->target.dtype != TALUS_F64) { /* the kernels may be written for float alone */
        tl_trial_release(&self->trial);
        status = start(self, TALUS_F32);
    }
    bool started = status == TALUS_OK;
    for (int i = 0; i < TL_USER_OPERANDS && status == TALUS_OK; i++)
        status = self->gradients[i] ? check_operand(self, i) : TALUS_OK;
    tl_trial_release(&self->trial);
    return started && status != TALUS_OK ? tl_fail_at(status, "layer \"%s\"", self->layer->name) : status;
}

static talus_status check_layers(check *self, bool *learns) {
    const tl_model *network = self->network;
    bool found = false;
    for (int i = 0; i < network->layer_count; i++) {
        const tl_layer *layer = self->layer = &network->layers[i];
        learns[i] = i >= network->input_count && (layer->parameter_count > 0 || layer->shares);
        for (int input = 0; input < layer->input_count; input++)
            learns[i] |= learns[layer->inputs[input]];
        found |= layer->type == &tl_kernel_layer;
        if (layer->type == &tl_kernel_layer)
            TL_TRY(check_layer(self));
    }
    return found ? TALUS_OK : tl_fail(TALUS_BAD_INPUT, "it has no layer of type \"kernel\", so nothing to check");
}

static talus_status read_options(const talus_gradient_options *given, talus_gradient_options *options) {
    TL_TRY(tl_options_read("talus_gradient_options", given, options, sizeof *options));
    if (options->low == 0 && options->high == 0)
        *options = (talus_gradient_options){options->size, -1, 1, options->seed};
    if (!(options->low < options->high) || !isfinite(options->high - options->low))
        return tl_fail(TALUS_BAD_INPUT, "no inputs lie from %g to %g; give two finite numbers, the lower first",
                       options->low, options->high);
    return TALUS_OK;
}

talus_status talus_model_check_gradients(const talus_model *model, const talus_gradient_options *options, char **json) {
    if (json)
        *json = NULL;
    TL_REQUIRE(model);
    bool learns[TL_MAX_LAYERS + TL_MAX_COLUMNS];
    check self = {.learns = learns};
    TL_TRY(read_options(options, &self.options));
    TL_TRY(tl_model_open_device(model));
    tl_model *network = NULL;
    TL_TRY(tl_model_copy_definition(model, &model->notices, &network));
    self.network = network;
    self.target = tl_model_target(model);
    self.report = json_array();
    talus_status status = self.report ? check_layers(&self, learns) : tl_out_of_memory();
    if (status != TALUS_OK)
        tl_prefix_message("%s", network->source);
    else if (json && !(*json = json_dumps(self.report, 0)))
        status = tl_out_of_memory();
    json_decref(self.report);
    tl_model_destroy(network);
    return status;
}
