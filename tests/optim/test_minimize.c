/* Problems that the minimiser must solve, on each device. */
#include "core/os/thread.h"
#include "kernel/compute.h"
#include "objectives.h"

/* CudaLBFGS's x'Ax + sum(x) + 42, with f as one running sum in f32, which is off by up to 0.02. */
static double noisy_quadratic(int64_t n, const double *x, double *gradient) {
    float f = 0;
    for (int64_t i = 0; i < n; i++) {
        float row = (float)(i ? x[i - 1] : 0) + 8 * (float)x[i] + (float)(i + 1 < n ? x[i + 1] : 0);
        f += (float)x[i] * row;
        f += (float)x[i];
        gradient[i] = 2 * row + 1;
    }
    return f + 42;
}

static double quadratic(int64_t n, const double *x, double *gradient) {
    double f = 42;
    noisy_quadratic(n, x, gradient);
    for (int64_t i = 0; i < n; i++)
        f += x[i] * (8 * x[i] + 2 * (i ? x[i - 1] : 0) + 1);
    return f;
}

static void the_quadratic_converges_however_f_is_summed(void **state) {
    open_or_skip(*state);
    for (int run = 0; run < 8; run++) {
        int64_t n = run % 2 ? 5000 : 200;
        problem *p = pose(state, run & 2 ? noisy_quadratic : quadratic, n, TALUS_F32, NULL);
        p->options.relative_gradient_tolerance = run & 4 ? 1e-3 : 0;
        p->options.history = run & 4 ? 4 : 0;
        for (int64_t i = 0; i < n; i++)
            p->x[i] = i % 2 ? -10 : 5;
        assert_ok(solve(p));
        double gradient[MOST];
        assert_int_equal(p->result.status, TALUS_MINIMIZE_CONVERGED);
        assert_near(quadratic(n, p->x, gradient), n == 200 ? 36.9943649 : -83.0056351, 1e-6);
        assert_near(p->x[0], -0.0563508327, run & 4 ? 3e-4 : 1e-6);
        assert_in_range(p->result.evaluations, 5, 30);
    }
}

static double with_logarithm(UNUSED int64_t n, const double *x, double *gradient) {
    gradient[0] = 10 - 1 / x[0];
    return 10 * x[0] - log(x[0]);
}

static void a_step_out_of_the_domain_is_shortened(void **state) {
    open_if_quick(*state);
    for (talus_dtype dtype = TALUS_F32; dtype <= TALUS_F64; dtype++) {
        problem *p = pose(state, with_logarithm, 1, dtype, (double[]){0.5});
        assert_ok(solve(p));
        assert_near(p->x[0], 0.1, 1e-6);
        assert_near(p->result.f, 3.302585, 1e-6);
    }
}

static void rosenbrock_is_solved_from_everywhere(void **state) {
    open_if_quick(*state);
    for (int run = 0; run < 2 * 82; run++) {
        int start = run / 2, column = start / 9;
        double from[] = {start < 81 ? start % 9 - 4 : -1.2, start < 81 ? column - 4 : 1};
        problem *p = pose(state, rosenbrock, 2, run % 2 ? TALUS_F64 : TALUS_F32, from);
        p->options.c2 = start < 81 ? 0 : 0.1;
        p->options.gradient_tolerance = run % 2 ? 0 : 1e-3;
        assert_ok(solve(p));
        assert_near(hypot(p->x[0] - 1, p->x[1] - 1), 0, run % 2 ? 1e-4 : 1e-2);
    }
}

static void the_chain_in_f32_ends_with_a_true_status(void **state) {
    open_or_skip(*state);
    problem *p = pose(state, rosenbrock, 5, TALUS_F32, (double[]){1.3, 0.7, 0.8, 1.9, 1.2});
    talus_status status = solve(p);
    double gradient[5], largest = 0;
    rosenbrock(5, p->x, gradient);
    for (int i = 0; i < 5; i++) {
        assert_near(p->x[i], 1, 1e-4);
        largest = fmax(largest, fabs(gradient[i]));
    }
    assert_near(p->result.gradient_norm, largest, 1e-6 * largest);
    assert_int_equal(status, largest <= 1e-5 ? TALUS_OK : TALUS_NOT_CONVERGED);
    assert_int_equal(p->result.status,
                     largest <= 1e-5 ? TALUS_MINIMIZE_CONVERGED : TALUS_MINIMIZE_LIMITED_BY_PRECISION);
}

static problem *pose_springs(int place, void **state, int64_t n, talus_dtype dtype, bool is_bounded) {
    problem *p = pose_at(place, state, springs, n, dtype, NULL);
    p->is_bounded = is_bounded;
    for (int64_t i = 0; i < n; i++) {
        p->x[i] = (double)(i * 5 % 11 - 5) / 2;
        p->lower[i] = i % 7 == 0 ? -INFINITY : -(double)(i % 4) / 4;
        p->upper[i] = i % 9 == 0 ? INFINITY : (double)(i % 3) / 4;
    }
    return p;
}

/* The problem is strongly convex, so the first-order conditions prove a point to be its minimum. */
static void assert_optimal(const problem *p, double tolerance) {
    double gradient[MOST];
    springs(p->n, p->x, gradient);
    int64_t stopped = 0;
    for (int64_t i = 0; i < p->n; i++) {
        bool is_penalised = i >= p->options.l1_first && i < p->options.l1_first + p->options.l1_count;
        double x = p->x[i], l1 = is_penalised ? p->options.l1 : 0;
        double least = p->is_bounded && x == p->upper[i] ? -INFINITY : x < 0 ? l1 : -l1;
        double most = p->is_bounded && x == p->lower[i] ? INFINITY : x > 0 ? -l1 : l1;
        assert_true(gradient[i] >= least - tolerance && gradient[i] <= most + tolerance);
        stopped += least < most;
    }
    assert_true(p->is_bounded || p->options.l1 > 0 ? stopped > p->n / 10 : stopped == 0);
}

static void each_method_finds_the_minimum_with_any_history(void **state) {
    bool is_brief = open_or_skip(*state)->kind == TL_OPENCL && !getenv("TALUS_TEST_THOROUGH");
    static const int histories[] = {5, 1, 12, 40};
    for (int run = 0; run < (is_brief ? 3 : 24); run++) {
        int method = run % 3;
        talus_dtype dtype = run / 3 % 2 ? TALUS_F64 : TALUS_F32;
        problem *p = pose_springs(0, state, run < 12 ? 3001 : 257, dtype, method == 1);
        p->options.history = histories[run / 6];
        p->options.gradient_tolerance = dtype == TALUS_F64 ? 1e-13 : 1e-4;
        p->options.l1 = method == 2 ? 1.5 : 0;
        p->options.l1_first = 70;
        p->options.l1_count = p->n - 100;
        assert_ok(solve(p));
        assert_optimal(p, 2 * p->options.gradient_tolerance);
        assert_in_range(p->result.evaluations, 5, 90);
    }
}

/* It leaves the device as one with no f64, so it runs last. */
static void sums_need_no_doubles(void **state) {
    open_if_quick(*state)->has_f64 = false;
    for (int method = 0; method < 3; method++) {
        problem *p = pose_springs(1, state, 3001, TALUS_F32, method == 1);
        p->options.gradient_tolerance = 1e-4;
        p->options.l1 = method == 2 ? 1.5 : 0;
        p->options.l1_count = p->n;
        assert_ok(solve(p));
        assert_optimal(p, 2e-4);
    }
    assert_fails(solve(pose_springs(1, state, 9, TALUS_F64, false)), TALUS_NO_DEVICE, "has no f64");
}

static void the_kernels_compile_for_cuda(UNUSED void **state) {
    extern const talus_kernel_file tl_minimize_kernels;
    tl_device *device = NULL;
    talus_context *context = NULL;
    const talus_kernel *kernel = NULL;
    if (tl_device_open_cuda_compiler(90, &device) != TALUS_OK && !is_required("nvrtc")) {
        print_message("skipped: %s\n", talus_error());
        skip();
    }
    assert_ok(tl_context_on(device, NULL, 1, &context));
    assert_ok(tl_context_kernel(context, &tl_minimize_kernels, "move", &kernel));
    talus_context_destroy(context);
}

static void differences_stand_in_for_the_gradient(void **state) {
    open_if_quick(*state);
    for (int run = 0; run < 8; run++) {
        problem *p = pose_springs(0, state, 20, run & 1 ? TALUS_F64 : TALUS_F32, run & 2);
        p->options.gradient_source = run & 4 ? TALUS_GRADIENT_CENTRAL : TALUS_GRADIENT_FORWARD;
        p->options.gradient_tolerance = run & 1 ? 1e-5 : 1e-2;
        assert_ok(solve(p));
        assert_optimal(p, 2 * p->options.gradient_tolerance);
        assert_true(p->is_bounded || p->result.evaluations == p->result.gradients * (run & 4 ? 41 : 21));
    }
}

static void solve_on_a_thread(void *p) {
    solve(p);
}

static void two_searches_at_once_each_equal_one_alone(void **state) {
    open_if_quick(*state);
    problem *together[] = {pose_springs(1, state, 3001, TALUS_F64, true),
                           pose_springs(2, state, MOST, TALUS_F32, false)};
    tl_thread threads[2];
    for (int i = 0; i < 2; i++)
        assert_ok(tl_thread_start(&threads[i], solve_on_a_thread, together[i]));
    for (int i = 0; i < 2; i++) {
        tl_thread_join(&threads[i]);
        problem *alone = pose_springs(0, state, together[i]->n, together[i]->dtype, together[i]->is_bounded);
        solve(alone);
        assert_true(alone->result.iterations > 5 && alone->result.evaluations == together[i]->result.evaluations);
        assert_memory_equal(alone->x, together[i]->x, sizeof alone->x);
    }
}

static int note_the_last(const talus_iterate *iterate, void *last) {
    *(double *)last = ((const double *)iterate->x)[5];
    return 0;
}

/* The sum of (x^2 - goal)^2, whose minimum is at the square roots, or at the bound. */
static void a_model_is_differentiated_for_its_input(void **state) {
    open_if_quick(*state);
    const char *json =
        "{\"input\": [2, 3], \"layers\": ["
        "{\"type\": \"constant\", \"name\": \"goal\", \"shape\": [2, 3], \"values\": [1, 2, 3, 4, 5, 6]},"
        "{\"type\": \"multiply\", \"name\": \"square\", \"inputs\": [\"input\", \"input\"]},"
        "{\"type\": \"subtract\", \"inputs\": [\"square\", \"goal\"]},"
        "{\"type\": \"power\", \"power\": 2}]}";
    talus_model *model = NULL;
    assert_ok(talus_model_create(
        json, &(talus_model_options){sizeof(talus_model_options), *state, TALUS_F64, .threads = 1}, &model));
    double x[] = {1.5, 1, 1, 1, 1, 1}, upper[] = {9, 9, 9, 9, 9, 2}, last = 0;
    talus_minimize_options options = {sizeof options, .upper = upper, .on_iteration = note_the_last, .user = &last};
    talus_minimize_result result = {sizeof result};
    assert_ok(talus_minimize_model(model, x, 6, &options, &result));
    for (int i = 0; i < 6; i++)
        assert_near(x[i], fmin(sqrt(i + 1), upper[i]), 1e-5);
    assert_near(result.f, 4, 1e-9);
    assert_near(last, 2, 0);
    assert_fails(talus_minimize_model(model, x, 5, NULL, NULL), TALUS_BAD_INPUT, "2x3", "5 numbers");
    talus_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(the_quadratic_converges_however_f_is_summed),
        ON_EACH_DEVICE(a_step_out_of_the_domain_is_shortened),
        ON_EACH_DEVICE(rosenbrock_is_solved_from_everywhere),
        ON_EACH_DEVICE(the_chain_in_f32_ends_with_a_true_status),
        ON_EACH_DEVICE(each_method_finds_the_minimum_with_any_history),
        ON_EACH_DEVICE(differences_stand_in_for_the_gradient),
        ON_EACH_DEVICE(two_searches_at_once_each_equal_one_alone),
        ON_EACH_DEVICE(a_model_is_differentiated_for_its_input),
        cmocka_unit_test(the_kernels_compile_for_cuda),
        ON_DEVICE(sums_need_no_doubles, "opencl"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
