#include "optim/minimizer.h"

#include "core/calls.h"
#include "core/os/clock.h"
#include "core/os/file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Below this, a GPU saves less than the copies for an objective on the host cost. */
enum { FEWEST_FOR_A_GPU = 100000 };

static const talus_minimize_result unmeasured = {.f = NAN, .gradient_norm = NAN};

static const char *device_for(const talus_minimize_options *options, int64_t n) {
    const char *name = options->device ? options->device : tl_environment("TALUS_DEVICE");
    bool is_auto = !name || strcmp(name, "auto") == 0,
         is_on_host = !options->objective_on_device && !options->arrays_on_device;
    return is_auto && is_on_host && n < FEWEST_FOR_A_GPU ? "cpu" : name;
}

/* "auto" steps down from a device that lacks f64, or cannot build the kernels. */
static talus_status open_own_space(talus_minimizer *minimizer, int64_t n, talus_dtype dtype) {
    const talus_minimize_options *options = &minimizer->options;
    const tl_notices notices = {options->on_notice, options->user};
    const char *name = device_for(options, n);
    tl_device *device = NULL;
    TL_TRY(tl_check_range("threads", options->threads, 1 << 16));
    TL_TRY(tl_device_open(name, &notices, &device));
    for (;;) {
        TL_TRY(tl_context_on(device, NULL, (int)options->threads, &minimizer->own_context));
        talus_status status = tl_space_open(&minimizer->space, minimizer->own_context, n, dtype, options);
        if (status != TALUS_NO_DEVICE)
            return status;
        tl_space_close(&minimizer->space);
        talus_context_destroy(minimizer->own_context);
        minimizer->own_context = NULL;
        TL_TRY(tl_device_step_down(name, &notices, &device));
    }
}

static talus_status open_minimizer(talus_minimizer *minimizer, int64_t n, talus_dtype dtype,
                                   const talus_minimize_options *given) {
    talus_minimize_options *options = &minimizer->options;
    tl_space *space = &minimizer->space;
    TL_TRY(tl_read_minimize_options(given, n, dtype, options));
    TL_TRY(options->context ? tl_space_open(space, options->context, n, dtype, options)
                            : open_own_space(minimizer, n, dtype));
    talus_context_info info = {sizeof info};
    TL_TRY(talus_context_get_info(space->context, &info));
    minimizer->cuda_stream = info.cuda_stream;
    if (!space->is_cpu && !options->objective_on_device) {
        minimizer->host_x = calloc((size_t)n, tl_dtype_size(dtype));
        minimizer->host_gradient = calloc((size_t)n, tl_dtype_size(dtype));
        if (!minimizer->host_x || !minimizer->host_gradient)
            return tl_out_of_memory();
    }
    minimizer->work = calloc(6 * (size_t)options->history + 1, sizeof(double));
    if (!minimizer->work)
        return tl_out_of_memory();
    return tl_history_open(&minimizer->history, (int)options->history, space->method == TL_BOUNDED);
}

talus_status talus_minimizer_open(int64_t n, talus_dtype dtype, const talus_minimize_options *options,
                                  talus_minimizer **minimizer) {
    TL_REQUIRE(minimizer);
    *minimizer = calloc(1, sizeof **minimizer);
    if (!*minimizer)
        return tl_out_of_memory();
    talus_status status = open_minimizer(*minimizer, n, dtype, options);
    if (status != TALUS_OK) {
        talus_minimizer_close(*minimizer);
        *minimizer = NULL;
    }
    return status;
}

void talus_minimizer_close(talus_minimizer *minimizer) {
    if (!minimizer)
        return;
    tl_differences_close(&minimizer->differences);
    tl_history_close(&minimizer->history);
    tl_space_close(&minimizer->space);
    talus_context_destroy(minimizer->own_context);
    tl_text_release(&minimizer->trace);
    free(minimizer->work);
    free(minimizer->host_x);
    free(minimizer->host_gradient);
    free(minimizer);
}

talus_status talus_minimizer_start(talus_minimizer *minimizer, const void *x) {
    TL_REQUIRE(minimizer);
    TL_REQUIRE(x);
    double now = tl_seconds();
    tl_search *search = &minimizer->search;
    *search = (tl_search){.result = unmeasured,
                          .rounding.epsilon = tl_space_epsilon(&minimizer->space),
                          .started = now,
                          .charged_until = now};
    search->result.device_bytes = minimizer->space.bytes;
    snprintf(search->result.device, sizeof search->result.device, "%s",
             tl_context_device(minimizer->space.context)->name);
    minimizer->is_asked = minimizer->differences.is_busy = false;
    tl_history_forget(&minimizer->history);
    tl_text_release(&minimizer->trace);
    TL_TRY(tl_space_place(&minimizer->space, x));
    search->has_started = true;
    return TALUS_OK;
}

static talus_status require_search(const talus_minimizer *minimizer, const char *call) {
    if (minimizer->search.has_started)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: there is no search, or it has failed or is finished; call talus_minimizer_start", call);
}

/* Whether another evaluation would overrun a limit. */
static talus_minimize_status limit_ahead(talus_minimizer *minimizer) {
    tl_search *search = &minimizer->search;
    double now = tl_seconds();
    if (search->result.evaluations > 0)
        search->slowest = fmax(search->slowest, now - search->last_asked);
    search->last_asked = now;
    if (search->result.evaluations >= minimizer->options.max_evaluations)
        return TALUS_MINIMIZE_EVALUATION_LIMIT;
    bool is_late =
        search->result.evaluations > 0 && now + search->slowest - search->started > minimizer->options.max_seconds;
    return is_late ? TALUS_MINIMIZE_TIME_LIMIT : TALUS_MINIMIZE_UNFINISHED;
}

talus_status talus_minimizer_ask(talus_minimizer *minimizer, talus_evaluation **at) {
    TL_REQUIRE(at);
    *at = NULL;
    TL_REQUIRE(minimizer);
    TL_TRY(require_search(minimizer, __func__));
    talus_minimize_result *result = &minimizer->search.result;
    if (!minimizer->is_asked && result->status == TALUS_MINIMIZE_UNFINISHED)
        result->status = limit_ahead(minimizer);
    if (result->status != TALUS_MINIMIZE_UNFINISHED)
        return TALUS_OK;
    if (!minimizer->is_asked) {
        TL_TRY(tl_present_trial(minimizer, minimizer->options.gradient_source == TALUS_GRADIENT_GIVEN));
        tl_charge_time(&minimizer->search, &result->search_seconds);
        result->evaluations++;
    }
    minimizer->is_asked = true;
    *at = &minimizer->evaluation;
    return TALUS_OK;
}

static talus_status take_evaluation(talus_minimizer *minimizer) {
    tl_search *search = &minimizer->search;
    tl_differences *differences = &minimizer->differences;
    bool is_given = minimizer->options.gradient_source == TALUS_GRADIENT_GIVEN;
    double f = minimizer->evaluation.f;
    if (is_given) {
        TL_TRY(tl_collect_gradient(minimizer));
    } else {
        TL_TRY(tl_collect_f(minimizer, &f));
        TL_TRY(tl_differences_take(differences, &minimizer->space, f));
        f = differences->f;
    }
    tl_charge_time(search, &search->result.objective_seconds);
    if (differences->is_busy)
        return TALUS_OK;
    return tl_search_judge(minimizer, is_given && minimizer->options.term_count ? NULL : &f);
}

talus_status talus_minimizer_tell(talus_minimizer *minimizer) {
    TL_REQUIRE(minimizer);
    TL_TRY(require_search(minimizer, __func__));
    if (!minimizer->is_asked)
        return tl_fail(TALUS_BAD_INPUT, "%s: no point is waiting; call talus_minimizer_ask first", __func__);
    minimizer->is_asked = false;
    talus_status status = take_evaluation(minimizer);
    minimizer->search.has_started = status == TALUS_OK;
    return status;
}

talus_status talus_minimizer_finish(talus_minimizer *minimizer, void *x, talus_minimize_result *result) {
    TL_REQUIRE(minimizer);
    TL_REQUIRE(x);
    TL_TRY(tl_result_check("talus_minimize_result", result));
    TL_TRY(require_search(minimizer, __func__));
    tl_search *search = &minimizer->search;
    search->has_started = false;
    tl_charge_time(search, minimizer->is_asked ? &search->result.objective_seconds : &search->result.search_seconds);
    if (search->result.status == TALUS_MINIMIZE_UNFINISHED)
        search->result.status = TALUS_MINIMIZE_CANCELLED;
    talus_status status = tl_hand_over_best(minimizer, x);
    tl_charge_time(search, &search->result.search_seconds);
    search->result.seconds = search->charged_until - search->started;
    if (status != TALUS_OK)
        search->result.status = TALUS_MINIMIZE_UNFINISHED;
    tl_result_write(result, &search->result, sizeof search->result);
    return status == TALUS_OK ? tl_explain_ending(minimizer) : status;
}

static talus_status search_from(talus_minimizer *minimizer, talus_objective_fn objective, const void *x) {
    TL_TRY(talus_minimizer_start(minimizer, x));
    for (;;) {
        talus_evaluation *at = NULL;
        TL_TRY(talus_minimizer_ask(minimizer, &at));
        if (!at || objective(at, minimizer->options.user) != 0)
            return TALUS_OK;
        TL_TRY(talus_minimizer_tell(minimizer));
    }
}

talus_status talus_minimizer_run(talus_minimizer *minimizer, talus_objective_fn objective, void *x,
                                 talus_minimize_result *result) {
    TL_TRY(tl_result_check("talus_minimize_result", result));
    tl_result_write(result, &unmeasured, sizeof unmeasured);
    TL_REQUIRE(minimizer);
    TL_REQUIRE(objective);
    TL_REQUIRE(x);
    talus_status status = search_from(minimizer, objective, x);
    if (status == TALUS_OK)
        return talus_minimizer_finish(minimizer, x, result);
    tl_result_write(result, &minimizer->search.result, sizeof minimizer->search.result);
    return status;
}

talus_status talus_minimize(talus_objective_fn objective, void *x, int64_t n, talus_dtype dtype,
                            const talus_minimize_options *options, talus_minimize_result *result) {
    TL_TRY(tl_result_check("talus_minimize_result", result));
    tl_result_write(result, &unmeasured, sizeof unmeasured);
    talus_minimizer *minimizer = NULL;
    TL_TRY(talus_minimizer_open(n, dtype, options, &minimizer));
    talus_status status = talus_minimizer_run(minimizer, objective, x, result);
    talus_minimizer_close(minimizer);
    return status;
}
