/* talus_minimize_model: a model's graph, with its gradient, as an objective on the device. */
#include "kernel/compute.h"
#include "model/parameters.h"
#include "train/handles.h"

#include <math.h>
#include <stdlib.h>

typedef struct graph_objective {
    talus_minimize_options options;
    tl_target target;
    tl_stream *stream;
    talus_context *context;
    tl_program program;
    tl_store parameters, others;
    tl_runner *runner;
    talus_minimizer *minimizer;
    void *host_x;        /* for a callback that expects x on the host */
    talus_status status; /* of copying it there */
} graph_objective;

static talus_status make_ready(tl_model *network, int64_t n, const tl_notices *notices) {
    if (network->input_count != 1)
        return tl_fail(TALUS_BAD_INPUT, "%s has %d inputs; an objective has one, so make the others constant layers",
                       network->source, network->input_count);
    TL_TRY(tl_require_weights(network));
    if (!network->resolved)
        TL_TRY(tl_model_resolve(network, network->columns[0].shape.rank ? NULL : &TL_SHAPE(n), 0, notices));
    TL_TRY(tl_require_weights(network));
    const tl_shape *shape = &network->columns[0].shape;
    if (tl_shape_count(shape) != n)
        return tl_fail(TALUS_BAD_INPUT, "%s: its input is %s, but x has %lld numbers; give one item", network->source,
                       tl_shape_label(shape).text, (long long)n);
    return tl_model_initialise(network, network->dtype);
}

static talus_buffer view_of(const graph_objective *self, tl_slot_role role, int index) {
    return tl_slot_view(&self->others, tl_program_slot(&self->program, role, index));
}

static int show_iterate(const talus_iterate *iterate, void *user) {
    graph_objective *self = user;
    talus_iterate shown = *iterate;
    if (self->host_x) {
        self->status = talus_buffer_read(self->context, iterate->x_buffer, 0, iterate->x_buffer->count, self->host_x);
        shown.x = self->host_x;
        shown.x_buffer = NULL;
    }
    return self->status != TALUS_OK || self->options.on_iteration(&shown, self->options.user);
}

static talus_status open_objective(graph_objective *self, const talus_model *model, int64_t n) {
    tl_device *device = self->target.device;
    talus_dtype real = model->options.dtype == TALUS_F64 ? TALUS_F64 : TALUS_F32;
    tl_lowered lowered;
    TL_TRY(tl_lower_input_gradient(model->network, real, &lowered));
    TL_TRY(tl_program_create(&self->target, &lowered, 1, &self->program));
    TL_TRY(device->backend->open_stream(device, &self->stream));
    tl_binding binding = {&self->target, model->network, self->stream, &self->parameters, &self->others};
    TL_TRY(tl_program_bind(&self->program, &binding, &self->runner));
    TL_TRY(tl_context_on(device, self->stream, self->target.planning.threads, &self->context));
    talus_minimize_options options = self->options;
    options.size = sizeof options;
    options.context = self->context;
    options.objective_on_device = 1;
    options.on_iteration = options.on_iteration ? show_iterate : NULL;
    options.user = self;
    if (options.on_iteration && !self->options.objective_on_device &&
        !(self->host_x = calloc((size_t)n, tl_dtype_size(real))))
        return tl_out_of_memory();
    options.term_count = view_of(self, TL_SLOT_OUTPUT, 0).count;
    return talus_minimizer_open(n, real, &options, &self->minimizer);
}

static void close_objective(graph_objective *self) {
    talus_minimizer_close(self->minimizer);
    talus_context_destroy(self->context);
    tl_runner_destroy(self->runner);
    if (self->stream)
        self->target.device->backend->close_stream(self->stream);
    tl_store_release(&self->others);
    tl_store_release(&self->parameters);
    tl_program_release(&self->program);
    free(self->host_x);
}

static talus_status evaluate(graph_objective *self, talus_evaluation *at) {
    talus_buffer x = view_of(self, TL_SLOT_COLUMN, 0), terms = view_of(self, TL_SLOT_OUTPUT, 0);
    talus_buffer gradient = view_of(self, TL_SLOT_OUTPUT, 1);
    TL_TRY(talus_buffer_copy(self->context, &x, 0, at->x_buffer, 0, at->n));
    TL_TRY(tl_runner_run(self->runner, 1));
    if (at->gradient_buffer)
        TL_TRY(talus_buffer_copy(self->context, at->gradient_buffer, 0, &gradient, 0, at->n));
    return talus_buffer_copy(self->context, at->terms_buffer, 0, &terms, 0, terms.count);
}

static talus_status search(graph_objective *self, void *x, talus_minimize_result *result) {
    TL_TRY(talus_minimizer_start(self->minimizer, x));
    for (;;) {
        talus_evaluation *at = NULL;
        TL_TRY(talus_minimizer_ask(self->minimizer, &at));
        if (!at)
            return talus_minimizer_finish(self->minimizer, x, result);
        TL_TRY(evaluate(self, at));
        TL_TRY(talus_minimizer_tell(self->minimizer));
        TL_TRY(self->status);
    }
}

talus_status talus_minimize_model(const talus_model *model, void *x, int64_t n, const talus_minimize_options *options,
                                  talus_minimize_result *result) {
    TL_TRY(tl_result_check("talus_minimize_result", result));
    tl_result_write(result, &(talus_minimize_result){.f = NAN, .gradient_norm = NAN}, sizeof *result);
    TL_REQUIRE(model);
    TL_REQUIRE(x);
    graph_objective self = {0};
    TL_TRY(tl_options_read("talus_minimize_options", options, &self.options, sizeof self.options));
    if (self.options.device || self.options.context)
        return tl_fail(TALUS_BAD_INPUT, "%s works on the model's device; name that when the model is loaded", __func__);
    TL_TRY(tl_model_require_layers(model));
    talus_model *locked = tl_model_lock(model);
    talus_status status = make_ready(locked->network, n, &model->notices);
    tl_mutex_unlock(&locked->lock);
    TL_TRY(status);
    TL_TRY(tl_model_open_device(model));
    do {
        close_objective(&self);
        self = (graph_objective){self.options, tl_model_target(model)};
        status = open_objective(&self, model, n);
    } while (tl_model_step_down(model, self.target.device, status));
    if (status == TALUS_OK)
        status = search(&self, x, result);
    close_objective(&self);
    return status;
}
