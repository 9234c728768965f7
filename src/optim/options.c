#include "core/calls.h"
#include "core/dtype.h"
#include "optim/minimizer.h"

#include <math.h>

enum { LONGEST_HISTORY = 4096 };
static const int64_t most_variables = (int64_t)1 << 40;

static talus_status check_number(const char *name, double value, double least) {
    if (isfinite(value) && value >= least)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT, "%s is %g; give a finite number%s", name, value, least == 0 ? ", 0 or more" : "");
}

static talus_status check_problem(const talus_minimize_options *options, int64_t n, talus_dtype dtype) {
    if (n < 1 || n > most_variables)
        return tl_fail(TALUS_BAD_INPUT, "there are %lld variables; give from 1 to 2^40", (long long)n);
    if (dtype != TALUS_F32 && dtype != TALUS_F64)
        return tl_fail(TALUS_BAD_INPUT, "x is %s; the minimiser works in f32 or f64",
                       (unsigned)dtype < TL_DTYPE_COUNT ? tl_dtype_name(dtype) : "of no known type");
    if ((unsigned)options->gradient_source > TALUS_GRADIENT_CENTRAL)
        return tl_fail(TALUS_BAD_INPUT, "gradient_source is %d; give a talus_gradient_source",
                       (int)options->gradient_source);
    if (options->context && options->device)
        return tl_fail(TALUS_BAD_INPUT, "both a context and the device \"%s\" are given; give one", options->device);
    TL_TRY(tl_check_range("term_count", options->term_count, most_variables));
    if (options->term_count && !options->objective_on_device)
        return tl_fail(TALUS_BAD_INPUT,
                       "term_count is for an objective on the device; set objective_on_device, or give f");
    TL_TRY(check_number("l1", options->l1, 0));
    if (options->l1 > 0 && (options->lower || options->upper))
        return tl_fail(TALUS_BAD_INPUT,
                       "l1 cannot be used with bounds; where they fix a variable's sign, its penalty is "
                       "linear and can be added to f");
    TL_TRY(tl_check_range("l1_first", options->l1_first, n - 1));
    return tl_check_range("l1_count", options->l1_count, n - options->l1_first);
}

static talus_status check_search(const talus_minimize_options *options) {
    TL_TRY(tl_check_range("history", options->history, LONGEST_HISTORY));
    TL_TRY(tl_check_range("max_evaluations", options->max_evaluations, INT64_MAX));
    TL_TRY(tl_check_range("max_trials", options->max_trials, INT64_MAX));
    TL_TRY(check_number("difference_step", options->difference_step, 0));
    TL_TRY(check_number("gradient_tolerance", options->gradient_tolerance, -INFINITY));
    TL_TRY(check_number("relative_gradient_tolerance", options->relative_gradient_tolerance, -INFINITY));
    TL_TRY(check_number("decrease_tolerance", options->decrease_tolerance, -INFINITY));
    if (!(options->max_seconds > 0))
        return tl_fail(TALUS_BAD_INPUT, "max_seconds is %g; give a positive time, or 0 for no limit",
                       options->max_seconds);
    if (!(options->c1 > 0 && options->c1 <= options->c2 && options->c2 < 1))
        return tl_fail(TALUS_BAD_INPUT, "c1 is %g and c2 is %g; give 0 < c1 <= c2 < 1", options->c1, options->c2);
    return TALUS_OK;
}

#define DEFAULT(field, value) (options->field = options->field != 0 ? options->field : (value))

talus_status tl_read_minimize_options(const talus_minimize_options *given, int64_t n, talus_dtype dtype,
                                      talus_minimize_options *options) {
    TL_TRY(tl_options_read("talus_minimize_options", given, options, sizeof *options));
    if (options->trace)
        *options->trace = NULL;
    TL_TRY(check_problem(options, n, dtype));
    DEFAULT(history, 10);
    DEFAULT(l1_count, n - options->l1_first);
    DEFAULT(gradient_tolerance, options->relative_gradient_tolerance > 0 ? 0 : 1e-5);
    DEFAULT(max_iterations, 15000);
    DEFAULT(max_evaluations, INT64_MAX);
    DEFAULT(max_seconds, INFINITY);
    DEFAULT(c1, 1e-4);
    DEFAULT(c2, 0.9);
    DEFAULT(max_trials, 20);
    TL_TRY(check_search(options));
    options->gradient_tolerance = fmax(options->gradient_tolerance, 0);
    return TALUS_OK;
}
