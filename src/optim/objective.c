/* How points are shown to the caller's code, on the host or on the device. */
#include "core/os/clock.h"
#include "optim/minimizer.h"

#include <math.h>

static void *address_of(const talus_buffer *view) {
    return view->device->kind == TL_OPENCL ? NULL : (char *)view->memory.handle + view->offset;
}

static talus_status present_x(talus_minimizer *minimizer, int64_t vector, const void **x) {
    tl_space *space = &minimizer->space;
    minimizer->x_view = tl_space_view(space, vector, space->n);
    *x = minimizer->host_x ? minimizer->host_x : address_of(&minimizer->x_view);
    return minimizer->host_x ? talus_buffer_read(space->context, &minimizer->x_view, 0, space->n, minimizer->host_x)
                             : TALUS_OK;
}

talus_status tl_present_trial(talus_minimizer *minimizer, bool wants_gradient) {
    tl_space *space = &minimizer->space;
    talus_evaluation *at = &minimizer->evaluation;
    *at = (talus_evaluation){.f = NAN, .n = space->n, .dtype = space->dtype};
    minimizer->gradient_view = tl_space_view(space, space->trial.gradient, space->n);
    if (wants_gradient)
        at->gradient = minimizer->host_gradient ? minimizer->host_gradient : address_of(&minimizer->gradient_view);
    if (minimizer->options.term_count) {
        minimizer->terms_view = tl_space_view(space, space->terms, minimizer->options.term_count);
        at->terms = address_of(&minimizer->terms_view);
        at->terms_buffer = &minimizer->terms_view;
    }
    if (minimizer->options.objective_on_device) {
        at->stream = minimizer->cuda_stream;
        at->context = space->context;
        at->x_buffer = &minimizer->x_view;
        at->gradient_buffer = wants_gradient ? &minimizer->gradient_view : NULL;
    }
    return present_x(minimizer, space->trial.x, &at->x);
}

talus_status tl_collect_gradient(talus_minimizer *minimizer) {
    if (!minimizer->host_gradient)
        return TALUS_OK;
    return talus_buffer_write(minimizer->space.context, &minimizer->gradient_view, 0, minimizer->space.n,
                              minimizer->host_gradient);
}

talus_status tl_collect_f(talus_minimizer *minimizer, double *f) {
    *f = minimizer->evaluation.f;
    return minimizer->options.term_count ? tl_space_sum_terms(&minimizer->space, f) : TALUS_OK;
}

static talus_status add_to_trace(talus_minimizer *minimizer, const talus_iterate *iterate) {
    const double row[TL_TRACE_COLUMNS] = {(double)iterate->iteration, (double)iterate->evaluations, iterate->f,
                                          iterate->gradient_norm,     iterate->step_length,         iterate->seconds};
    tl_text_append(&minimizer->trace, (const char *)row, sizeof row);
    return minimizer->trace.failed ? tl_out_of_memory() : TALUS_OK;
}

talus_status tl_report_iterate(talus_minimizer *minimizer) {
    const talus_minimize_options *options = &minimizer->options;
    const tl_point *point = &minimizer->space.current;
    tl_search *search = &minimizer->search;
    talus_iterate iterate = {search->result.iterations, search->result.evaluations, point->f,
                             point->gradient_norm,      point->step_length,         tl_seconds() - search->started};
    if (options->trace)
        TL_TRY(add_to_trace(minimizer, &iterate));
    if (!options->on_iteration)
        return TALUS_OK;
    TL_TRY(present_x(minimizer, point->x, &iterate.x));
    iterate.x_buffer = options->objective_on_device ? &minimizer->x_view : NULL;
    if (options->on_iteration(&iterate, options->user) != 0)
        search->result.status = TALUS_MINIMIZE_CANCELLED;
    return TALUS_OK;
}
