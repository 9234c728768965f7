/* The operations that layers are made of, against PyTorch and ONNX Runtime, and their edges. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "core/random.h"
#include "ir/counters.h"
#include "plan/gradient.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/trials.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_NUMBERS = 70 };

static tl_value *deconvolution(tl_trial *trial, tl_value *x, const double *n) {
    tl_window window = {.rank = x->shape.rank - 2};
    tl_shape shape = x->shape;
    shape.dims[0] = shape.dims[window.rank + 1];
    shape.dims[window.rank + 1] = (int64_t)(n[0] / n[1]);
    for (int64_t axis = 0; axis < window.rank; axis++) {
        const double *own = n + 2 + 5 * axis;
        shape.dims[axis + 1] = window.size[axis] = (int64_t)own[0];
        window.stride[axis] = (int64_t)own[1];
        window.dilation[axis] = (int64_t)own[2];
        window.pad_before[axis] = (int64_t)own[3];
        window.pad_after[axis] = (int64_t)(own[3] - own[4]);
    }
    return tl_deconvolution(trial->graph, x, wave(trial, shape, cos, 0.7), &window, (int64_t)n[1], TALUS_F64);
}

static tl_value *resample(tl_trial *trial, tl_value *x, const double *n) {
    tl_resampling how = {(tl_interpolation)n[0],
                         (tl_coordinates)n[1],
                         {(int64_t)n[2], (int64_t)n[4], (int64_t)n[6]},
                         {(float)n[3], (float)n[5], (float)n[7]}};
    return tl_resample(trial->graph, x, &how);
}

static tl_value *lstm(tl_trial *trial, tl_value *x, const double *n) {
    const int64_t *dims = x->shape.dims;
    double flags[MOST_NUMBERS] = {0};
    for (int64_t i = 0; i < dims[0] * dims[1]; i++)
        flags[i] = i % dims[1] != (int64_t)n[0];
    return tl_lstm(trial->graph, x, wave(trial, TL_SHAPE(dims[2], dims[2] / 4), cos, 0.7),
                   given(trial, TL_SHAPE(dims[0], dims[1]), flags));
}

static tl_value *roi_pool(tl_trial *trial, tl_value *x, const double *n) {
    return tl_roi_pool(trial->graph, x, given(trial, TL_SHAPE((int64_t)n[3], 5), n + 4),
                       (int64_t[]){(int64_t)n[0], (int64_t)n[1]}, n[2]);
}

static tl_value *region(tl_trial *trial, tl_value *x, const double *n) {
    tl_span spans[4];
    for (int64_t axis = 0; axis < 4; axis++)
        spans[axis] = (tl_span){(int64_t)n[3 * axis + 1], (int64_t)n[3 * axis + 2], (int64_t)n[3 * axis + 3]};
    return tl_region(trial->graph, x, spans, n[0]);
}

static tl_value *crop_items(tl_trial *trial, tl_value *x, const double *n) {
    tl_value *starts = given(trial, TL_SHAPE(2, 3), n + 3), *mirrors = given(trial, TL_SHAPE(2, 3), n + 9);
    return tl_crop_items(trial->graph, x, starts, mirrors, TL_SHAPE(2, (int64_t)n[0], (int64_t)n[1], (int64_t)n[2]));
}

static tl_value *gather(tl_trial *trial, tl_value *x, const double *n) {
    return tl_gather(trial->graph, x, given(trial, TL_SHAPE((int64_t)n[0]), n + 1));
}

static tl_value *concat(tl_trial *trial, tl_value *x, const double *n) {
    tl_value *parts[MOST_NUMBERS];
    for (int i = 0; i < (int)n[0]; i++)
        parts[i] = tl_slice(trial->graph, x, 2, (tl_span){0, 1 + i % 8, 1});
    return tl_concat(trial->graph, parts, (int)n[0], 2);
}

static tl_value *minimum(tl_trial *trial, tl_value *x, UNUSED const double *n) {
    return tl_extreme(trial->graph, TL_MINIMUM, x, 1, 2);
}

static tl_value *log_softmax(tl_trial *trial, tl_value *x, UNUSED const double *n) {
    return tl_log_softmax(trial->graph, x);
}

static tl_value *build_row(tl_trial *trial, const json_t *row) {
#define NAMED(function)                                                                                                \
    { #function, function }
    static const struct {
        const char *name;
        tl_value *(*build)(tl_trial *trial, tl_value *x, const double *numbers);
    } kinds[] = {NAMED(deconvolution), NAMED(resample), NAMED(lstm),   NAMED(roi_pool), NAMED(region),
                 NAMED(crop_items),    NAMED(gather),   NAMED(concat), NAMED(minimum),  NAMED(log_softmax)};
    tl_shape shape;
    shape.rank = read_list(row, 1, shape.dims);
    double numbers[MOST_NUMBERS];
    for (size_t i = 0; i < MOST_NUMBERS; i++)
        numbers[i] = json_number_value(json_array_get(json_array_get(row, 2), i));
    for (int i = 0; i < TL_LENGTH(kinds); i++)
        if (strcmp(kinds[i].name, json_string_value(json_array_get(row, 0))) == 0)
            return kinds[i].build(trial, wave(trial, shape, sin, 1.3), numbers);
    return NULL;
}

/* ONNX Runtime resizes in f32. */
static void operations_match_their_peers(UNUSED void **state) {
    check_digests("tests/ops/operations.json", build_row, 5e-6);
}

static uint32_t below(uint32_t *seed, int64_t limit) {
    return tl_scramble(++*seed) % (uint32_t)limit;
}

static tl_value *random_move(tl_graph *graph, tl_value *x, uint32_t *seed) {
    tl_shape shape = x->shape;
    int axes[4] = {0, 1, 2, 3};
    tl_span spans[4];
    tl_resampling how = {(tl_interpolation)below(seed, TL_AREA + 1), (tl_coordinates)below(seed, 4), {0}, {0}};
    for (int axis = 0; axis < 4; axis++) {
        int other = (int)below(seed, axis + 1), moved = axes[other];
        axes[other] = axes[axis];
        axes[axis] = moved;
        spans[axis] = (tl_span){(int64_t)below(seed, shape.dims[axis] + 2) - 1, 1 + below(seed, 10),
                                (int64_t[]){-2, -1, 1, 3}[below(seed, 4)]};
        spans[axis] = below(seed, 2) ? spans[axis] : (tl_span){0, shape.dims[axis], 1};
        shape.dims[axis] = shape.dims[axis] == 1 ? 1 + below(seed, 3) : shape.dims[axis];
        how.size[axis % 2] = 1 + below(seed, 9);
        how.scale[axis % 2] = below(seed, 3) ? 0 : (1 + below(seed, 30)) / 10.0;
    }
    switch (below(seed, 4)) {
    case 0: return tl_transpose(graph, x, axes);
    case 1: return tl_broadcast(graph, x, shape);
    case 2: return tl_region(graph, x, spans, 0);
    default: return tl_resample(graph, x, &how);
    }
}

/* A chain of moves is a linear map A, so the gradient of w . A x is right only if its product with x is w . A x. */
static void gradients_of_random_moves_are_their_transposes(UNUSED void **state) {
    for (uint32_t round = 0, seed = 0; round < 400; round++) {
        tl_trial trial;
        assert_ok(tl_trial_begin(&trial, round % 2 ? TALUS_F32 : TALUS_F64));
        tl_graph *graph = trial.graph;
        tl_shape shape = {.rank = 4};
        for (int axis = 0; axis < 4; axis++)
            shape.dims[axis] = below(&seed, 3) ? 1 + below(&seed, 9) : 1;
        tl_value *x = tl_trial_input(&trial, shape), *y = random_move(graph, random_move(graph, x, &seed), &seed), *dx;
        tl_value *loss = tl_sum(graph, tl_multiply(graph, y, tl_trial_input(&trial, y->shape)), 0, 3);
        tl_gradients(graph, loss, &x, 1, &dx);
        const double *forwards = tl_trial_output(&trial, loss);
        const double *backwards = tl_trial_output(&trial, tl_sum(graph, tl_multiply(graph, x, dx), 0, 3));
        run_trial(&trial, open_or_skip("cpu"), TL_CHOOSE_BY_RULE, 1);
        assert_near(*backwards, *forwards, round % 2 ? 1e-4 : 1e-11);
        tl_trial_release(&trial);
    }
}

static void wild_indices_give_zeros(void **state) {
    static const double wild[] = {-1, 3, 1e30, -1e30, NAN, INFINITY};
    tl_device *device = open_or_skip(*state);
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_graph *graph = trial.graph;
    tl_value *x = tl_trial_input(&trial, TL_SHAPE(6, 3)), *indices = given(&trial, TL_SHAPE(6), wild), *dx;
    tl_value *boxes = tl_broadcast(graph, tl_reshape(graph, indices, TL_SHAPE(6, 1)), TL_SHAPE(6, 3));
    tl_value *parts[] = {
        tl_reshape(graph, tl_cross_entropy(graph, x, indices), TL_SHAPE(6, 1)),
        tl_gather(graph, tl_reshape(graph, x, TL_SHAPE(3, 6)), indices),
        tl_crop_items(graph, x, indices, NULL, TL_SHAPE(6, 1)),
        tl_reshape(graph, tl_roi_pool(graph, tl_reshape(graph, x, TL_SHAPE(3, 6, 1)), boxes, (int64_t[]){2}, 1),
                   TL_SHAPE(6, 2))};
    tl_value *y = tl_concat(graph, parts, TL_LENGTH(parts), 1);
    tl_gradients(graph, tl_sum(graph, y, 0, 1), &x, 1, &dx);
    const double *all = tl_trial_output(&trial, tl_concat(graph, (tl_value *[]){y, dx}, 2, 1));
    run_trial(&trial, device, TL_CHOOSE_BY_RULE, 1);
    for (int i = 0; i < 6 * 13; i++)
        assert_true(all[i] == 0);
    tl_trial_release(&trial);
}

/* As PyTorch has it: a NaN wins, and so does the first of equals, minus infinities too. */
static void max_pooling_in_16_bits_finds_each_winner(void **state) {
    enum { CHANNELS = 8, TAPS = 3, WINDOWS = 5 };
    static const double windows[WINDOWS][TAPS] = {
        {1, 2, 2}, {-3, -2, -1}, {1, NAN, 2}, {-INFINITY, -INFINITY, -INFINITY}, {-INFINITY, INFINITY, 0}};
    static const int winners[WINDOWS] = {1, 2, 1, 0, 1};
    tl_device *device = open_or_skip(*state);
    for (talus_dtype storage = TALUS_BF16; storage <= TALUS_F16; storage++) {
        tl_trial trial;
        assert_ok(tl_trial_begin(&trial, storage));
        tl_value *x = tl_trial_input(&trial, TL_SHAPE(WINDOWS, TAPS, CHANNELS)), *dx;
        for (int i = 0; i < x->count; i++)
            trial.tensors[0].elements[i] = windows[i % 2 ? i / CHANNELS / TAPS : 0][i / CHANNELS % TAPS];
        tl_value *y = tl_pool(trial.graph, x, TL_POOL_MAX, &(tl_window){1, {TAPS}, {1}, {1}});
        tl_gradients(trial.graph, tl_sum(trial.graph, y, 0, 2), &x, 1, &dx);
        const double *pooled = tl_trial_output(&trial, y), *gradient = tl_trial_output(&trial, dx);
        run_trial(&trial, device, TL_CHOOSE_BY_RULE, 1);
        for (int i = 0; i < WINDOWS * TAPS * CHANNELS; i++) {
            int item = i / CHANNELS / TAPS, window = i % 2 ? item : 0;
            double right = windows[window][winners[window]], got = pooled[item * CHANNELS + i % CHANNELS];
            assert_true(got == right || (isnan(got) && isnan(right)));
            assert_true(gradient[i] == (i / CHANNELS % TAPS == winners[window]));
        }
        tl_trial_release(&trial);
    }
}

static void a_stopped_gradient_treats_its_value_as_a_constant(UNUSED void **state) {
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_graph *graph = trial.graph;
    tl_value *x = given(&trial, TL_SHAPE(3), (double[]){2, 5, 7}), *dx;
    tl_value *held = tl_stop_gradient(graph, tl_add(graph, x, tl_iota(graph, 3)));
    tl_gradients(graph, tl_sum(graph, tl_multiply(graph, x, held), 0, 0), &x, 1, &dx);
    const double *slopes = tl_trial_output(&trial, dx);
    run_trial(&trial, open_or_skip("cpu"), TL_CHOOSE_BY_RULE, 1);
    assert_true(slopes[0] == 2 && slopes[1] == 6 && slopes[2] == 9);
    tl_trial_release(&trial);
}

/* Kolmogorov and Smirnov's bound at a level of 0.001 is 1.95 / sqrt(count). */
static void normal_draws_follow_the_bell_curve(UNUSED void **state) {
    enum { COUNT = 40000 };
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_value *counters = tl_trial_indices(&trial, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT), 9);
    const double *draws = tl_trial_output(&trial, tl_random_normal(trial.graph, counters, 0, TL_SHAPE(COUNT)));
    run_trial(&trial, open_or_skip("cpu"), TL_CHOOSE_BY_RULE, 1);
    for (int halves = -6; halves <= 6; halves++) {
        double share = 0;
        for (int i = 0; i < COUNT; i++)
            share += (draws[i] < halves / 2.0) / (double)COUNT;
        assert_near(share, erfc(-halves / 2.0 / sqrt(2)) / 2, 1.95 / sqrt(COUNT));
    }
    tl_trial_release(&trial);
}

/* Over bit patterns from the whole of f32, against the C library in f64. */
static void vector_functions_are_accurate_everywhere(UNUSED void **state) {
    enum { COUNT = 1 << 16 };
    static const tl_code codes[] = {TL_EXP, TL_EXPM1, TL_LOG, TL_LOG1P, TL_TANH, TL_ERF, TL_SIGMOID, TL_SIN, TL_COS};
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_value *x = tl_trial_input(&trial, TL_SHAPE(COUNT));
    double *inputs = trial.tensors[0].elements;
    for (uint32_t i = 0; i < COUNT; i++)
        inputs[i] = tl_bits_float(i << 16 | (i % 128 ? tl_scramble(i) >> 16 : 0));
    const double *results[TL_LENGTH(codes)];
    for (int f = 0; f < TL_LENGTH(codes); f++)
        results[f] = tl_trial_output(&trial, tl_unary(trial.graph, codes[f], x));
    run_trial(&trial, open_or_skip("cpu"), TL_CHOOSE_BY_RULE, 1);
    for (int f = 0; f < TL_LENGTH(codes); f++)
        for (int i = 0; i < COUNT; i++) {
            double right = (float)tl_code_evaluate(codes[f], inputs[i], 0, 0), got = results[f][i];
            if (isfinite(right) ? !(fabs(got - right) <= 3 * FLT_EPSILON * fabs(right) + FLT_MIN)
                : isnan(right)  ? !isnan(got)
                                : got != right)
                fail_msg("%s at %.9g is %.9g, not %.9g", tl_code_formula(codes[f]), inputs[i], got, right);
        }
    tl_trial_release(&trial);
}

/* tl_element_set rounds by another method, which is checked against NumPy's files. */
static void kernels_round_to_f16_as_the_host_does(UNUSED void **state) {
    for (uint32_t i = 0; i < 3U << 20; i++) {
        float value = tl_bits_float((i / 3 << 12) + i % 3 - 1);
        uint16_t right;
        tl_element_set(&right, TALUS_F16, 0, value);
        if (tl_to_f16(value) != right || tl_to_f16(tl_from_f16(right)) != right)
            fail_msg("%a gives %#x, not %#x", value, tl_to_f16(value), right);
    }
}

static void refuses(tl_value *(*build)(tl_trial *trial, tl_value *x, const double *n), tl_shape shape,
                    const double *numbers, const char *words) {
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F64));
    assert_null(build(&trial, tl_trial_input(&trial, shape), numbers));
    assert_fails(trial.graph->status, TALUS_BAD_INPUT, words);
    tl_trial_release(&trial);
}

static void impossible_shapes_are_refused(UNUSED void **state) {
    const tl_shape image = TL_SHAPE(2, 3, 4, 5);
    refuses(region, image, (double[]){0, 0, 2, 1, 0, 3, 0, 0, 4, 1, 0, 5, 1}, "in steps of 0 on axis 1");
    refuses(region, image, (double[]){0, 0, 2, 1, 9e18, 3, 1, 0, 4, 1, 0, 5, 1}, "2x3x4x5");
    refuses(resample, image, (double[]){0, 0, 6, NAN, 8, 0, 0, 0}, "cannot resize an axis of 3 to 6");
    refuses(deconvolution, TL_SHAPE(1, 2, 4), (double[MOST_NUMBERS]){4, 1, 2, 1, 1, 2, 0}, "padding");
    refuses(lstm, TL_SHAPE(2, 3, 6), (double[]){0}, "gates of shape 2x3x6");
    refuses(crop_items, TL_SHAPE(2, 3, 4), (double[15]){1, 1, 1}, "from 2x3x4 to 2x1x1x1");
    refuses(roi_pool, TL_SHAPE(1, 2, 3), (double[9]){1, 1, 1, 1}, "boxes of shape 1x5");
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_match_their_peers),
        cmocka_unit_test(gradients_of_random_moves_are_their_transposes),
        ON_DEVICE(wild_indices_give_zeros, "cpu"),
        ON_DEVICE(wild_indices_give_zeros, "cuda"),
        ON_DEVICE(max_pooling_in_16_bits_finds_each_winner, "cpu"),
        ON_DEVICE(max_pooling_in_16_bits_finds_each_winner, "cuda"),
        cmocka_unit_test(a_stopped_gradient_treats_its_value_as_a_constant),
        cmocka_unit_test(normal_draws_follow_the_bell_curve),
        cmocka_unit_test(vector_functions_are_accurate_everywhere),
        cmocka_unit_test(kernels_round_to_f16_as_the_host_does),
        cmocka_unit_test(impossible_shapes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
