/* The CPU's kernels for large or special convolutions, whose rounding differs from a plain sum's, on random shapes with
 * fractions for data. They are held to f64, and the f64 kernel to the reference. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/op.h"
#include "ops/ops.h"
#include "support/check.h"
#include "support/cpu_trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { X, W, DY, Y, SQUARES, DX, DX_SUMS, DW, TENSOR_COUNT };
/* An option that is not 0 makes every candidate offer itself. This one leaves each node its first. */
enum { FIRST_OPTION = 60 };

typedef struct convolution {
    int64_t items, groups, channels, filters; /* the last two in one group */
    int64_t input[3];
    tl_window window;
    bool is_fixed;        /* the weights are, and only Y is computed */
    int percent_of_zeros; /* in dy */
} convolution;

typedef struct outcome {
    talus_dtype real;
    tl_buffer slots[TENSOR_COUNT];
    tl_text plan;
} outcome;

static tl_value *slot_for(tl_graph *graph, outcome *o, tl_shape shape) {
    tl_value *value = tl_graph_external(graph, o->real, shape);
    o->slots[value->slot] = buffer_of(o->real, value->count);
    return value;
}

/* x is positive, as it is after a ReLU; a mean far from zero is the harder case for Winograd's transforms. */
static tl_value *operand(tl_graph *graph, outcome *o, tl_shape shape, int percent_of_zeros) {
    tl_value *value = slot_for(graph, o, shape);
    uint64_t seed = (uint64_t)value->slot << 24;
    for (int64_t i = 0; i < value->count; i++)
        if (draw(&seed, 1, 100) > percent_of_zeros)
            tl_element_set(o->slots[value->slot].handle, o->real, i,
                           (float)draw(&seed, value->slot == X ? 0 : -999, 999) / 777);
    return value;
}

static void expose(tl_graph *graph, outcome *o, tl_value *value) {
    assert_ok(graph->status);
    tl_assign(graph, slot_for(graph, o, value->shape), value);
}

static tl_graph *build(const convolution *c, outcome *o) {
    tl_graph *graph = tl_graph_create(o->real);
    const int64_t *size = c->window.size;
    tl_value *x =
        operand(graph, o, TL_SHAPE(c->items, c->input[0], c->input[1], c->input[2], c->groups * c->channels), 0);
    tl_value *w = operand(graph, o, TL_SHAPE(c->groups * c->filters, size[0], size[1], size[2], c->channels), 0);
    w->is_fixed = c->is_fixed;
    tl_value *y = tl_convolution(graph, x, w, &c->window, c->groups, o->real), *gradients[2];
    assert_ok(graph->status);
    tl_value *dy = operand(graph, o, y->shape, c->percent_of_zeros);
    expose(graph, o, y);
    if (c->is_fixed)
        return graph;
    y->producer->op->gradient(graph, y->producer, &dy, gradients);
    expose(graph, o, tl_sum(graph, tl_multiply(graph, y, y), 0, 3));
    expose(graph, o, gradients[0]);
    expose(graph, o, tl_sum(graph, tl_unary(graph, TL_ABS, gradients[0]), 0, 3));
    expose(graph, o, gradients[1]);
    return graph;
}

/* The second run meets what the first left. Fixed weights are wiped before it, so they must have been kept. */
static outcome run(const convolution *c, talus_dtype real, tl_device *cpu, tl_plan_options options) {
    outcome o = {real};
    tl_plan *plan = NULL;
    tl_stream *stream = NULL;
    tl_runner *runner = NULL;
    assert_ok(tl_plan_create(build(c, &o), cpu, &options, &plan));
    tl_plan_describe(plan, &o.plan);
    assert_ok(cpu->backend->open_stream(cpu, &stream));
    assert_ok(tl_runner_create(plan, stream, o.slots, &runner));
    assert_ok(tl_runner_run(runner, 1));
    if (real == TALUS_F32) {
        memset(o.slots[Y].handle, 0xFF, o.slots[Y].bytes);
        if (c->is_fixed)
            memset(o.slots[W].handle, 0xFF, o.slots[W].bytes);
        assert_ok(tl_runner_run(runner, 1));
    }
    tl_runner_destroy(runner);
    cpu->backend->close_stream(stream);
    tl_plan_destroy(plan);
    return o;
}

static void release(outcome *o) {
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        free(o->slots[tensor].handle);
    tl_text_release(&o->plan);
}

/* Each element's error is measured against its tensor's root mean square. Releases `actual`. */
static void compare(outcome actual, const outcome *expected, const char *kernel, double tolerance) {
    const char *plan = tl_text_string(&actual.plan);
    if (!strstr(plan, kernel))
        fail_msg("no %s in\n%s", kernel, plan);
    for (int tensor = Y; tensor < TENSOR_COUNT; tensor++) {
        const double *right = expected->slots[tensor].handle;
        int64_t count = (int64_t)(expected->slots[tensor].bytes / sizeof *right);
        double squares = 0;
        for (int64_t i = 0; i < count; i++)
            squares += right[i] * right[i];
        for (int64_t i = 0; i < count; i++) {
            double found = tl_element_get(actual.slots[tensor].handle, actual.real, i);
            if (!(fabs(found - right[i]) <= tolerance * sqrt(squares / (double)count)))
                fail_msg("tensor %d has %.9g at %lld, not %.9g, in\n%s", tensor, found, (long long)i, right[i], plan);
        }
    }
    release(&actual);
}

static int draw_threads(uint64_t *seed) {
    return (int[]){1, 2, 3, 7}[draw(seed, 0, 3)];
}

static void check(convolution c, const char *kernel, int option, double tolerance, uint64_t *seed) {
    tl_device *cpus[MOST_CPUS];
    int count = open_cpus(cpus);
    outcome expected = run(&c, TALUS_F64, cpus[count - 1], (tl_plan_options){TL_CHOOSE_BY_RULE, 1});
    /* The cases that need no option are large, and are there for the outer loops. */
    for (int i = option ? 0 : count - 1; i < count; i++)
        compare(
            run(&c, TALUS_F32, cpus[i], (tl_plan_options){TL_CHOOSE_BY_RULE, option ? draw_threads(seed) : 2, option}),
            &expected, kernel, tolerance);
    release(&expected);
}

static convolution square(int64_t items, int64_t side, int64_t channels, int64_t filters, int64_t size) {
    tl_window window = {3, {1, size, size}, {1, 1, 1}, {1, 1, 1}, {0, size / 2, size / 2}, {0, size / 2, size / 2}};
    return (convolution){items, 1, channels, filters, {1, side, side}, window};
}

static void draw_extents(convolution *c, int axis, int64_t most, uint64_t *seed) {
    c->window.pad_before[axis] = draw(seed, 0, c->window.size[axis]);
    c->window.pad_after[axis] = draw(seed, 0, 2);
    for (c->input[axis] = draw(seed, 1, most); tl_window_output(&c->window, axis, c->input[axis]) == 0;)
        c->input[axis]++;
}

static convolution draw_any(int64_t groups, int64_t widest, uint64_t *seed) {
    convolution c = square(draw(seed, 1, 2), 1, draw(seed, 1, widest), draw(seed, 1, widest), 1);
    c.groups = groups;
    for (int axis = (int)draw(seed, 0, 2); axis < 3; axis++) {
        c.window.size[axis] = draw(seed, 1, 3);
        c.window.stride[axis] = draw(seed, 1, 2);
        c.window.dilation[axis] = draw(seed, 1, 2);
        draw_extents(&c, axis, 5, seed);
    }
    return c;
}

static void winograd_takes_any_window_and_border(void **state UNUSED) {
    uint64_t seed = 1;
    for (int i = 0; i < 24; i++) {
        int64_t size = 2 + i % 4;
        convolution c =
            square(draw(&seed, 1, 2), 1, 16 * draw(&seed, 1, 2), 16 * draw(&seed, 1, size < 4 ? 5 : 1), size);
        c.groups = i % 5 ? 1 : 2;
        c.is_fixed = i % 7 == 6;
        c.window.size[0] = i % 3 ? 1 : 2;
        for (int axis = i % 3 ? 1 : 0; axis < 3; axis++)
            draw_extents(&c, axis, axis ? 9 : 2, &seed);
        check(c, "winograd", FIRST_OPTION + (size < 4 && i % 8 < 4), 4e-5, &seed);
    }
}

static void winograd_is_chosen_and_accurate_at_real_sizes(void **state UNUSED) {
    uint64_t seed = 2;
    check(square(1, 46, 32, 48, 3), "winograd F(4,3)", 0, 3e-5, &seed);
    check(square(2, 12, 160, 144, 3), "winograd", 0, 3e-5, &seed);
    convolution after_pooling = square(1, 46, 32, 48, 3);
    after_pooling.percent_of_zeros = 99;
    check(after_pooling, "winograd", 0, 3e-5, &seed);
}

static void depthwise_takes_any_geometry(void **state UNUSED) {
    uint64_t seed = 3;
    for (int i = 0; i < 24; i++) {
        convolution c = draw_any(draw(&seed, 4, i % 2 ? 20 : 130), 1, &seed);
        c.is_fixed = i % 5 == 0;
        check(c, "depthwise", FIRST_OPTION, 5e-6, &seed);
    }
    convolution many_pieces = square(2, 30, 1, 1, 3);
    many_pieces.groups = 70;
    check(many_pieces, "depthwise", 0, 5e-6, &seed);
}

static void operands_are_packed_beforehand(void **state UNUSED) {
    uint64_t seed = 4;
    for (int i = 0; i < 12; i++) {
        convolution c = draw_any(draw(&seed, 1, 2), 40, &seed);
        c.filters |= 1;
        c.is_fixed = i % 2;
        check(c, "matmul", FIRST_OPTION, 5e-6, &seed);
    }
    check(square(1, 18, 290, 275, 1), "matmul", FIRST_OPTION, 5e-6, &seed);
    convolution deep = square(3, 1, 9500, 150, 1);
    deep.is_fixed = true;
    check(deep, "matmul", 0, 5e-6, &seed);
}

static void f64_agrees_with_the_reference(void **state UNUSED) {
    uint64_t seed = 5;
    tl_device *cpus[MOST_CPUS];
    int count = open_cpus(cpus);
    for (int i = 0; i < 12; i++) {
        convolution c = i ? draw_any(draw(&seed, 1, 2), 12, &seed) : square(125, 1, 131, 130, 1);
        outcome expected = run(&c, TALUS_F64, cpus[0], (tl_plan_options){TL_CHOOSE_REFERENCE, 1});
        tl_plan_options options = {TL_CHOOSE_BY_RULE, draw_threads(&seed), FIRST_OPTION};
        compare(run(&c, TALUS_F64, cpus[i % count], options), &expected, "gathered", 1e-13);
        release(&expected);
    }
}

static void bf16_rounds_only_the_operands(void **state UNUSED) {
    uint64_t seed = 6;
    tl_device *cpus[MOST_CPUS];
    int best = open_cpus(cpus) - 1;
    tl_device cpu = *cpus[best];
    if (!cpu.has_bf16)
        skip();
    bool has_tiles = cpu.has_bf16_tiles;
    for (int i = 0; i < 40; i++) {
        convolution c = i < 2 ? square(1, 24, 531, 275, 1) : draw_any(draw(&seed, 1, 2), 70, &seed);
        c.filters |= 1;
        cpu.has_bf16_tiles = has_tiles && i % 2;
        outcome expected = run(&c, TALUS_F64, &cpu, (tl_plan_options){TL_CHOOSE_BY_RULE, 1});
        tl_plan_options options = {TL_CHOOSE_BY_RULE, draw_threads(&seed), FIRST_OPTION, .tf32 = true};
        compare(run(&c, TALUS_F32, &cpu, options), &expected, cpu.has_bf16_tiles ? "parts, A" : "BF16", 5e-2);
        release(&expected);
    }
}

static void sums_repeat_to_the_bit(void **state UNUSED) {
    tl_device *cpus[MOST_CPUS];
    int best = open_cpus(cpus) - 1;
    tl_device *cpu = cpus[best];
    for (int64_t size = 1; size <= 3; size += 2) {
        convolution c = square(3, 30, 16, 32, size);
        tl_plan_options options = {TL_CHOOSE_BY_RULE, 3, FIRST_OPTION};
        outcome first = run(&c, TALUS_F32, cpu, options), second = run(&c, TALUS_F32, cpu, options);
        for (int tensor = Y; tensor < TENSOR_COUNT; tensor++)
            assert_true(memcmp(first.slots[tensor].handle, second.slots[tensor].handle, first.slots[tensor].bytes) ==
                        0);
        release(&first);
        release(&second);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(f64_agrees_with_the_reference),
        cmocka_unit_test(winograd_takes_any_window_and_border),
        cmocka_unit_test(winograd_is_chosen_and_accurate_at_real_sizes),
        cmocka_unit_test(depthwise_takes_any_geometry),
        cmocka_unit_test(operands_are_packed_beforehand),
        cmocka_unit_test(bf16_rounds_only_the_operands),
        cmocka_unit_test(sums_repeat_to_the_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
