/* Objectives for the minimiser's tests. Each is written in doubles, and `on_host` gives it to a search of either type.
 */
#pragma once

#include "core/dtype.h"
#include "support/check.h"
#include "support/devices.h"

#include <math.h>
#include <stdlib.h>
#include <talus/compute.h>
#include <talus/talus.h>

enum { MOST = 5000 };

typedef double function(int64_t n, const double *x, double *gradient);

typedef struct problem {
    function *f;
    int64_t n;
    talus_dtype dtype;
    talus_minimize_options options;
    double x[MOST], lower[MOST], upper[MOST];
    bool is_bounded;
    /* What the search did. */
    talus_minimize_result result;
    int64_t calls;
    double first_f, lowest_f;
} problem;

static int on_host(talus_evaluation *at, void *user) {
    problem *p = user;
    double x[MOST], gradient[MOST];
    tl_convert(x, TALUS_F64, at->x, at->dtype, at->n);
    for (int64_t i = 0; i < at->n && p->is_bounded; i++)
        assert_true(x[i] >= p->lower[i] && x[i] <= p->upper[i]);
    at->f = p->f(at->n, x, gradient);
    if (at->gradient)
        tl_convert(at->gradient, at->dtype, gradient, TALUS_F64, at->n);
    p->first_f = p->calls++ ? p->first_f : at->f;
    p->lowest_f = p->calls > 1 ? fmin(p->lowest_f, at->f) : at->f;
    return 0;
}

/* A context keeps its kernels, which a GPU would otherwise load for every search. */
static talus_context *context_on(const char *device) {
    static talus_context *contexts[3];
    tl_device_kind kind = open_or_skip(device)->kind;
    if (!contexts[kind])
        assert_ok(
            talus_context_open(&(talus_context_options){sizeof(talus_context_options), device, 1}, &contexts[kind]));
    return contexts[kind];
}

/* One at a time, for each `place`. The test's state is its device. Place 0 shares a context, and the others open
 * theirs. */
static problem *pose_at(int place, void **state, function *f, int64_t n, talus_dtype dtype, const double *start) {
    static problem problems[3];
    problem *p = &problems[place];
    const char *device = *state ? *state : "cpu";
    *p = (problem){
        f, n, dtype, {sizeof p->options, place ? device : NULL, place ? NULL : context_on(device), .user = p}};
    for (int64_t i = 0; i < n && start; i++)
        p->x[i] = start[i];
    return p;
}

#define pose(...) pose_at(0, __VA_ARGS__)

/* Checks, too, what holds for every search. */
static talus_status solve(problem *p) {
    double x[MOST], lower[MOST], upper[MOST], gradient[MOST];
    tl_convert(x, p->dtype, p->x, TALUS_F64, p->n);
    tl_convert(lower, p->dtype, p->lower, TALUS_F64, p->n);
    tl_convert(upper, p->dtype, p->upper, TALUS_F64, p->n);
    talus_minimize_options options = p->options;
    options.lower = p->is_bounded ? lower : NULL;
    options.upper = p->is_bounded ? upper : NULL;
    p->result.size = sizeof p->result;
    p->calls = 0;
    talus_status status = talus_minimize(on_host, x, p->n, p->dtype, &options, &p->result);
    tl_convert(p->x, TALUS_F64, x, p->dtype, p->n);
    assert_int_equal(p->result.evaluations, p->calls);
    assert_true(status != TALUS_OK || (isfinite(p->result.f) && isfinite(p->result.gradient_norm)));
    if (p->calls && isfinite(p->first_f) && options.l1 == 0)
        assert_true(p->result.f == p->f(p->n, p->x, gradient) && p->result.f <= p->first_f);
    return status;
}

static double rosenbrock(int64_t n, const double *x, double *gradient) {
    double f = gradient[0] = 0;
    for (int64_t i = 0; i + 1 < n; i++) {
        double a = x[i + 1] - x[i] * x[i], b = 1 - x[i];
        f += 100 * a * a + b * b;
        gradient[i] += -400 * a * x[i] - 2 * b;
        gradient[i + 1] = 200 * a;
    }
    return f;
}

/* Convex, with each variable tied to its neighbours. */
static double springs(int64_t n, const double *x, double *gradient) {
    double f = 0;
    for (int64_t i = 0; i < n; i++) {
        double off = x[i] - (double)(i * 7 % 13 - 6) / 4, right = i + 1 < n ? x[i + 1] - x[i] : 0;
        double left = i ? x[i] - x[i - 1] : 0, stiffness = (double)(1 + i % 5);
        f += stiffness * off * off / 2 + off * off * off * off / 4 + right * right;
        gradient[i] = stiffness * off + off * off * off + 2 * (left - right);
    }
    return f;
}
