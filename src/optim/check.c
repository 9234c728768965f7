/* talus_check_gradient. A range of variables is moved together, in a random direction, and the slope of f is compared
 * with the gradient's. The half that agrees less is searched further, and the last few variables are tried alone. */
#include "core/calls.h"
#include "optim/minimizer.h"

#include <math.h>
#include <stdlib.h>

enum { TRIED_ALONE = 64, SAMPLES = 3, STEP_SIZES = 3 };

typedef struct checker {
    talus_minimizer *minimizer;
    talus_objective_fn objective;
    tl_box box;
    double *moved; /* a range of the point */
    double f;
    double epsilon; /* that of f32 until an f has shown more digits, as an f64 objective may compute in f32 */
    talus_gradient_check result;
} checker;

typedef struct comparison {
    double given, estimate, tolerance;
} comparison;

static talus_status evaluate(checker *check, bool is_first, double *f) {
    talus_minimizer *minimizer = check->minimizer;
    TL_TRY(tl_present_trial(minimizer, true));
    check->result.evaluations++;
    if (check->objective(&minimizer->evaluation, minimizer->options.user) != 0)
        return tl_fail(TALUS_CANCELLED, "the objective cancelled the check");
    if (is_first)
        TL_TRY(tl_collect_gradient(minimizer));
    TL_TRY(tl_collect_f(minimizer, f));
    if (isfinite(*f) && (float)*f != *f)
        check->epsilon = tl_space_epsilon(&minimizer->space);
    return TALUS_OK;
}

/* It has room for every sample, and x plus it is a number of x's type. */
static double offset_of(const checker *check, int64_t i, double size) {
    uint32_t bits = (uint32_t)(((uint64_t)i + 1) * 0x9E3779B97F4A7C15U >> 32);
    bits = (bits ^ bits >> 15) * 0x2C1B3C6DU;
    double share = (0.5 + (bits >> 8) * 0x1p-25) * (bits & 128 ? 1 : -1);
    double wanted = tl_box_fit(&check->box, i, share * size * fmax(1, fabs(check->box.x[i])), SAMPLES);
    return tl_box_shifted(&check->box, i, wanted) - check->box.x[i];
}

/* One-sided differences of the third order, whose distance from those of the second estimates their error. */
static talus_status compare(checker *check, int64_t first, int64_t count, double size, comparison *found) {
    tl_space *space = &check->minimizer->space;
    double changes[SAMPLES], epsilon = check->epsilon, given = 0, squares = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (int64_t i = first; i < first + count; i++) {
            double offset = offset_of(check, i, size), term = sample == 0 ? check->box.gradient[i] * offset : 0;
            check->moved[i - first] = tl_box_shifted(&check->box, i, (sample + 1) * offset);
            given += term;
            squares += term * term;
        }
        TL_TRY(tl_space_write(space, space->trial.x, first, count, check->moved));
        TL_TRY(evaluate(check, false, &changes[sample]));
        changes[sample] -= check->f;
    }
    double fine = 3 * changes[0] - 1.5 * changes[1] + changes[2] / 3, coarse = 2 * changes[0] - changes[1] / 2;
    *found = (comparison){given, fine,
                          4 * fabs(fine - coarse) + 16 * epsilon * fabs(check->f) + cbrt(epsilon) * sqrt(squares)};
    return tl_space_write(space, space->trial.x, first, count, check->box.x + first);
}

/* In tolerances. A sample outside the domain proves nothing. */
static double disagreement(comparison found) {
    double gap = fabs(found.given - found.estimate);
    return gap > 0 ? gap / found.tolerance : 0;
}

static talus_status narrow(checker *check, int64_t *first, int64_t *count) {
    while (*count > TRIED_ALONE) {
        int64_t half = *count / 2;
        double usual = cbrt(check->epsilon);
        comparison low, high;
        TL_TRY(compare(check, *first, half, usual, &low));
        TL_TRY(compare(check, *first + half, *count - half, usual, &high));
        bool is_high = fabs(high.given - high.estimate) > fabs(low.given - low.estimate);
        *first += is_high ? half : 0;
        *count = is_high ? *count - half : half;
    }
    return TALUS_OK;
}

/* A component is wrong only if steps of very different sizes find much the same error, which noise in f would not give.
 * A step so short that rounding hides the error has no say. */
static talus_status try_alone(checker *check, int64_t i, double *worst) {
    static const double factors[STEP_SIZES] = {1, 8, 0.125};
    double error = 0, estimate = 0, usual = cbrt(check->epsilon);
    for (int k = 0; k < STEP_SIZES; k++) {
        double size = factors[k] * usual, offset = offset_of(check, i, size);
        comparison found;
        TL_TRY(compare(check, i, 1, size, &found));
        if (k == 0 && !(disagreement(found) > 1))
            return TALUS_OK;
        if (k == 0) {
            estimate = found.estimate / offset;
            error = fabs(check->box.gradient[i] - estimate);
        } else if (fabs(found.estimate - estimate * offset) > error * fabs(offset) / 2 + (k == 2) * found.tolerance) {
            return TALUS_OK;
        }
    }
    if (error > *worst) {
        *worst = error;
        check->result.component = i;
        check->result.estimate = estimate;
    }
    return TALUS_OK;
}

static talus_status find_wrong_component(checker *check) {
    int64_t first = 0, count = check->minimizer->space.n;
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(check->box.gradient[i])) {
            check->result.component = i;
            return TALUS_OK;
        }
    TL_TRY(narrow(check, &first, &count));
    double worst = 0;
    for (int64_t i = first; i < first + count; i++)
        TL_TRY(try_alone(check, i, &worst));
    return TALUS_OK;
}

static talus_status run_check(checker *check, const void *x) {
    tl_space *space = &check->minimizer->space;
    TL_TRY(tl_space_place(space, x));
    TL_TRY(tl_box_open(&check->box, space));
    check->moved = malloc((size_t)space->n * sizeof(double));
    if (!check->moved)
        return tl_out_of_memory();
    TL_TRY(evaluate(check, true, &check->f));
    if (!isfinite(check->f))
        return tl_fail(TALUS_BAD_INPUT, "f is %g at x; check the gradient inside its domain", check->f);
    TL_TRY(tl_space_read(space, space->trial.gradient, 0, space->n, check->box.gradient));
    TL_TRY(find_wrong_component(check));
    int64_t wrong = check->result.component;
    if (wrong < 0)
        return TALUS_OK;
    check->result.given = check->box.gradient[wrong];
    if (isnan(check->result.estimate))
        return tl_fail(TALUS_BAD_INPUT, "component %lld of the gradient is %g; correct it", (long long)wrong,
                       check->result.given);
    return tl_fail(TALUS_BAD_INPUT,
                   "component %lld of the gradient is %.7g, but differences of f give %.7g; correct it",
                   (long long)wrong, check->result.given, check->result.estimate);
}

talus_status talus_check_gradient(talus_objective_fn objective, const void *x, int64_t n, talus_dtype dtype,
                                  const talus_minimize_options *options, talus_gradient_check *check) {
    TL_TRY(tl_result_check("talus_gradient_check", check));
    checker work = {
        .objective = objective, .epsilon = FLT_EPSILON, .result = {.component = -1, .given = NAN, .estimate = NAN}};
    tl_result_write(check, &work.result, sizeof work.result);
    TL_REQUIRE(objective);
    TL_REQUIRE(x);
    talus_minimize_options chosen;
    TL_TRY(tl_options_read("talus_minimize_options", options, &chosen, sizeof chosen));
    chosen.size = sizeof chosen;
    chosen.history = 1;
    TL_TRY(talus_minimizer_open(n, dtype, &chosen, &work.minimizer));
    talus_status status = run_check(&work, x);
    tl_result_write(check, &work.result, sizeof work.result);
    free(work.moved);
    tl_box_close(&work.box);
    talus_minimizer_close(work.minimizer);
    return status;
}
