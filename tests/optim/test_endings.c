/* Every way that a search can end, and what it is then to say. */
#include "core/os/clock.h"
#include "objectives.h"

#include <string.h>

#define FUNCTION(name, value, slope)                                                                                   \
    static double name(int64_t n, const double *all, double *gradient) {                                               \
        double f = 0;                                                                                                  \
        for (int64_t i = 0; i < n; i++) {                                                                              \
            UNUSED const double x = all[i];                                                                            \
            f += (value);                                                                                              \
            gradient[i] = (slope);                                                                                     \
        }                                                                                                              \
        return f;                                                                                                      \
    }
FUNCTION(bowl, x *x, 2 * x)
FUNCTION(flat, 7, 0)
FUNCTION(ramp, x, 1)
FUNCTION(dome, -x *x, -2 * x)
FUNCTION(plunge, -exp(x), -exp(x))
FUNCTION(pit, x < 0 ? -INFINITY : x, 1)
FUNCTION(edge, x < 1 ? NAN : x * x, 2 * x)
FUNCTION(only_here, x == 3 ? 1 : INFINITY, 1)
FUNCTION(no_value, NAN, 1)
FUNCTION(no_slope, 1, NAN)
FUNCTION(backwards, x *x, -2 * x)
FUNCTION(exaggerated, x *x, 2e6 * x)
FUNCTION(cliff, x <= 0 ? 1e300 : 10 * x - log(x), x <= 0 ? 0 : 10 - 1 / x)
FUNCTION(shifted, x *x, 2 * x - 3)
FUNCTION(on_a_plateau, 1e17 + (x - 1) * (x - 1), 2 * (x - 1))
FUNCTION(cancelling, (1e9 + (x - 1) * (x - 1) * (x * x + 1)) - 1e9, 2 * (x - 1) * (2 * x * x - x + 1))
FUNCTION(steep, 1e15 * (x * x - 2) * (x * x - 2), 4e15 * x * (x * x - 2))
FUNCTION(entropy, x *log(x) + 5 * x, log(x) + 6)

static void degenerate_objectives_get_true_statuses(void **state) {
    open_if_quick(*state);
    static const struct {
        function *f;
        double start;
        talus_minimize_status status;
        double x; /* NaN for any */
    } cases[] = {
        {bowl, 0, TALUS_MINIMIZE_CONVERGED, 0},
        {bowl, 1e15, TALUS_MINIMIZE_CONVERGED, 0},
        {flat, 3, TALUS_MINIMIZE_CONVERGED, 3},
        {ramp, 3, TALUS_MINIMIZE_UNBOUNDED, NAN},
        {dome, 3, TALUS_MINIMIZE_UNBOUNDED, NAN},
        {plunge, 3, TALUS_MINIMIZE_UNBOUNDED, NAN},
        {pit, 3, TALUS_MINIMIZE_UNBOUNDED, NAN},
        {edge, 3, TALUS_MINIMIZE_NOT_FINITE, 1},
        {only_here, 3, TALUS_MINIMIZE_NOT_FINITE, 3},
        {no_value, 3, TALUS_MINIMIZE_NOT_FINITE, 3},
        {no_slope, 3, TALUS_MINIMIZE_NOT_FINITE, 3},
        {backwards, 3, TALUS_MINIMIZE_LINE_SEARCH_FAILED, 3},
        {exaggerated, 3, TALUS_MINIMIZE_LINE_SEARCH_FAILED, NAN},
        {cliff, 0.5, TALUS_MINIMIZE_CONVERGED, 0.1},
        {shifted, 1, TALUS_MINIMIZE_LINE_SEARCH_FAILED, 1},
        {on_a_plateau, 3, TALUS_MINIMIZE_CONVERGED, 1},
        {cancelling, 3, TALUS_MINIMIZE_CONVERGED, 1},
        {steep, 3, TALUS_MINIMIZE_LIMITED_BY_PRECISION, M_SQRT2},
    };
    for (size_t run = 0; run < 2 * sizeof cases / sizeof *cases; run++) {
        size_t i = run / 2;
        problem *p =
            pose(state, cases[i].f, 2, run % 2 ? TALUS_F64 : TALUS_F32, (double[]){cases[i].start, cases[i].start});
        talus_status status = solve(p);
        if (p->result.status != cases[i].status)
            fail_msg("case %zu in %s: %s: %s", i, tl_dtype_name(p->dtype), talus_minimize_status_name(p->result.status),
                     talus_error());
        assert_int_equal(status, cases[i].status == TALUS_MINIMIZE_CONVERGED ? TALUS_OK : TALUS_NOT_CONVERGED);
        assert_near(p->x[0], isnan(cases[i].x) ? p->x[0] : cases[i].x, 1e-5);
        assert_in_range(p->calls, 1, 400);
    }
}

static void degenerate_bounds_and_starts_are_met_or_refused(void **state) {
    open_if_quick(*state);
    static const struct {
        function *f;
        double start, lower, upper, x;
        const char *refusal;
    } cases[] = {
        {bowl, 9, 2, 2, 2},
        {bowl, -9, 1, 4, 1},
        {bowl, INFINITY, -1, 4, 0},
        {bowl, 3, -INFINITY, INFINITY, 0},
        {ramp, 3, -1e6, INFINITY, -1e6},
        {dome, 0.5, -1, 4, 4},
        {entropy, 1, 0, 2, 0.00247875},
        {bowl, 3, 2, 1, 3, "x[0] lies between its bounds, 2 and 1"},
        {bowl, 3, NAN, 1, 3, "nan and 1"},
        {bowl, 3, INFINITY, INFINITY, 3, "inf and inf"},
        {bowl, NAN, 0, 1, NAN, "x[0] starts at nan"},
        {bowl, -INFINITY, -INFINITY, 1, -INFINITY, "x[0] starts at -inf"},
    };
    for (size_t run = 0; run < 2 * sizeof cases / sizeof *cases; run++) {
        size_t i = run / 2;
        problem *p = pose(state, cases[i].f, 1, run % 2 ? TALUS_F64 : TALUS_F32, &cases[i].start);
        p->is_bounded = true;
        p->lower[0] = cases[i].lower;
        p->upper[0] = cases[i].upper;
        if (cases[i].refusal) {
            assert_fails(solve(p), TALUS_BAD_INPUT, cases[i].refusal);
            assert_memory_equal(p->x, &cases[i].x, sizeof(double));
        } else {
            assert_ok(solve(p));
            assert_near(p->x[0], cases[i].x, 1e-5);
        }
    }
}

static void bad_options_are_named(UNUSED void **state) {
    double x[2] = {1, 2};
    const struct {
        talus_minimize_options options;
        const char *words;
    } cases[] = {
        {{.history = -1}, "history"},
        {{.history = 5000}, "history"},
        {{.c1 = 0.5, .c2 = 0.1}, "0 < c1 <= c2 < 1"},
        {{.gradient_tolerance = NAN}, "gradient_tolerance is nan"},
        {{.max_seconds = -1}, "max_seconds"},
        {{.l1 = -1}, "l1 is -1"},
        {{.l1 = 1, .lower = x}, "with bounds"},
        {{.l1 = 1, .l1_first = 1, .l1_count = 2}, "l1_count"},
        {{.term_count = 3}, "objective_on_device"},
        {{.gradient_source = 3}, "gradient_source"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        talus_minimize_options options = cases[i].options;
        options.size = sizeof options;
        assert_fails(talus_minimize(on_host, x, 2, TALUS_F64, &options, NULL), TALUS_BAD_INPUT, cases[i].words);
    }
    assert_fails(talus_minimize(on_host, x, 0, TALUS_F64, NULL, NULL), TALUS_BAD_INPUT, "0 variables");
    assert_fails(talus_minimize(on_host, x, 2, TALUS_I64, NULL, NULL), TALUS_BAD_INPUT, "f32 or f64");
    assert_fails(talus_minimize(NULL, x, 2, TALUS_F64, NULL, NULL), TALUS_BAD_INPUT, "objective is NULL");
}

static void limits_are_kept_and_the_best_point_is_given(void **state) {
    for (int limit = 1; limit < 25; limit++) {
        problem *p = pose(state, rosenbrock, 2, TALUS_F64, (double[]){-1.2, 1});
        p->options.max_evaluations = limit;
        p->options.c2 = 0.1;
        assert_fails(solve(p), TALUS_NOT_CONVERGED, "evaluation limit");
        assert_true(p->calls == limit && p->result.f == p->lowest_f);
        p->options.gradient_source = TALUS_GRADIENT_CENTRAL;
        assert_fails(solve(p), TALUS_NOT_CONVERGED, "evaluation limit");
        assert_int_equal(p->calls, limit);
        p = pose(state, rosenbrock, 2, TALUS_F64, (double[]){-1.2, 1});
        p->options.max_iterations = limit > 1 ? limit : -1;
        assert_fails(solve(p), TALUS_NOT_CONVERGED, "iteration limit");
        assert_true(p->result.iterations == (limit > 1 ? limit : 0) && p->result.f == p->lowest_f);
    }
}

static double slow_rosenbrock(int64_t n, const double *x, double *gradient) {
    tl_sleep(0.02);
    return rosenbrock(n, x, gradient);
}

/* A busy machine can only make the count smaller. */
static void no_evaluation_begins_that_would_end_too_late(void **state) {
    problem *p = pose(state, slow_rosenbrock, 2, TALUS_F64, (double[]){-1.2, 1});
    p->options.max_seconds = 0.079;
    assert_fails(solve(p), TALUS_NOT_CONVERGED, "time limit");
    const talus_minimize_result *result = &p->result;
    assert_in_range(result->evaluations, 1, 3);
    assert_true(result->objective_seconds >= 0.02 * (double)result->evaluations);
    assert_near(result->objective_seconds + result->direction_seconds + result->search_seconds, result->seconds, 1e-9);
}

static int stop_at_the_fifth(const talus_iterate *iterate, UNUSED void *user) {
    double gradient[2];
    assert_true(iterate->f == rosenbrock(2, iterate->x, gradient));
    return iterate->iteration == 5;
}

static void a_callback_cancels_and_the_trace_shows_the_way(void **state) {
    open_if_quick(*state);
    talus_array *trace = NULL;
    double given[2], gradient[2];
    problem *p = pose(state, rosenbrock, 2, TALUS_F64, (double[]){-1.2, 1});
    p->options.on_iteration = stop_at_the_fifth;
    p->options.trace = &trace;
    p->options.gradient = given;
    assert_fails(solve(p), TALUS_CANCELLED, "cancelled after 5 iterations");
    rosenbrock(2, p->x, gradient);
    assert_memory_equal(given, gradient, sizeof given);
    talus_array_info info = {sizeof info};
    assert_ok(talus_array_get_info(trace, &info));
    const double(*rows)[6] = info.values;
    assert_true(info.shape[0] == 6 && info.shape[1] == 6 && rows[5][2] == p->result.f &&
                rows[5][1] == (double)p->calls);
    assert_near(rows[0][2], 24.2, 1e-12);
    assert_near(rows[0][3], 215.6, 1e-12);
    talus_array_destroy(trace);
}

static void asking_and_telling_is_the_same_search(void **state) {
    problem *p = pose(state, rosenbrock, 2, TALUS_F64, (double[]){-1.2, 1});
    assert_ok(solve(p));
    talus_minimizer *minimizer = NULL;
    talus_evaluation *at = NULL;
    assert_ok(talus_minimizer_open(2, TALUS_F64, &p->options, &minimizer));
    assert_fails(talus_minimizer_ask(minimizer, &at), TALUS_BAD_INPUT, "talus_minimizer_start");
    for (int round = 0; round < 3; round++) {
        double x[2] = {-1.2, 1};
        assert_ok(talus_minimizer_start(minimizer, x));
        assert_fails(talus_minimizer_tell(minimizer), TALUS_BAD_INPUT, "talus_minimizer_ask");
        for (int told = 0; talus_minimizer_ask(minimizer, &at) == TALUS_OK && at && (round != 1 || told < 7); told++) {
            at->f = rosenbrock(2, at->x, at->gradient);
            assert_ok(talus_minimizer_tell(minimizer));
        }
        assert_int_equal(talus_minimizer_finish(minimizer, x, NULL), round == 1 ? TALUS_CANCELLED : TALUS_OK);
        assert_true((x[0] == p->x[0] && x[1] == p->x[1]) == (round != 1));
    }
    talus_minimizer_close(minimizer);
}

static double springs_with_a_slip(int64_t n, const double *x, double *gradient) {
    double f = springs(n, x, gradient);
    gradient[2 * n / 3] += 0.05;
    return f;
}

static double springs_rounded(int64_t n, const double *x, double *gradient) {
    return (float)springs(n, x, gradient);
}

static void the_checker_names_the_wrong_component_and_no_other(void **state) {
    open_if_quick(*state);
    static function *const functions[] = {springs_with_a_slip, springs, springs_rounded, rosenbrock};
    for (int run = 0; run < 16; run++) {
        problem *p = pose(state, functions[run % 4], run & 4 ? MOST : 9, run & 8 ? TALUS_F64 : TALUS_F32, NULL);
        double x[MOST];
        for (int64_t i = 0; i < p->n; i++)
            tl_element_set(x, p->dtype, i, sin((double)i));
        talus_gradient_check check = {sizeof check};
        talus_status status = talus_check_gradient(on_host, x, p->n, p->dtype, &p->options, &check);
        bool is_visible = run % 4 == 0 && (p->dtype == TALUS_F64 || p->n < MOST);
        if (is_visible) {
            assert_fails(status, TALUS_BAD_INPUT, p->n == MOST ? "component 3333 " : "component 6 ");
            assert_near(check.given - check.estimate, 0.05, 1e-3);
        } else if (run % 4) {
            assert_ok(status);
            assert_int_equal(check.component, -1);
        }
        assert_in_range(check.evaluations, 28, 700);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(degenerate_objectives_get_true_statuses),
        ON_EACH_DEVICE(degenerate_bounds_and_starts_are_met_or_refused),
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(limits_are_kept_and_the_best_point_is_given),
        cmocka_unit_test(no_evaluation_begins_that_would_end_too_late),
        ON_EACH_DEVICE(a_callback_cancels_and_the_trace_shows_the_way),
        cmocka_unit_test(asking_and_telling_is_the_same_search),
        ON_EACH_DEVICE(the_checker_names_the_wrong_component_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
