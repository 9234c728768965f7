/* Fusion, scheduling and memory sharing change how much is launched and stored, and never the answer. */
#include "core/numbers.h"
#include "core/random.h"
#include "ops/normalise/normalise.h"
#include "plan/gradient.h"
#include "plan/trial.h"
#include "support/check.h"
#include "support/devices.h"

static const tl_plan_options by_rule = {.choice = TL_CHOOSE_BY_RULE};

static uint32_t pick(uint32_t *seed, int count) {
    *seed = tl_scramble(*seed + 0x9E3779B9U);
    return *seed % (uint32_t)count;
}

static tl_value *random_step(tl_graph *graph, uint32_t *seed, tl_value *a, tl_value *b) {
    switch (pick(seed, 10)) {
    case 0: return tl_add(graph, a, b);
    case 1: return tl_multiply(graph, a, b);
    case 2: return tl_unary(graph, TL_TANH, a);
    case 3: return tl_unary(graph, TL_RELU, a);
    case 4: return tl_scale(graph, tl_dense(graph, a, b, graph->real), 0.3);
    case 5: return tl_transpose(graph, a, (const int[]){1, 0});
    case 6: return tl_subtract(graph, a, tl_scale(graph, tl_sum(graph, b, 0, 0), 0.1));
    case 7: return tl_softmax(graph, a);
    case 8: return tl_unary(graph, TL_RELU, tl_normalise(graph, a, &(tl_normalisation){.epsilon = 0.5}, NULL));
    default: return tl_reshape(graph, tl_reshape(graph, a, TL_SHAPE(a->count)), a->shape);
    }
}

/* A random graph of square matrices, which also updates its inputs in place by their gradients. */
static void build_random(tl_trial *trial, talus_dtype storage, uint32_t seed) {
    enum { INPUTS = 3, MOST_VALUES = 40 };
    assert_ok(tl_trial_begin(trial, storage));
    tl_graph *graph = trial->graph;
    tl_value *values[MOST_VALUES], *gradients[INPUTS];
    int count = 0, total = INPUTS + 2 + (int)pick(&seed, MOST_VALUES - INPUTS - 1);
    for (; count < INPUTS; count++)
        values[count] = tl_trial_input(trial, TL_SHAPE(7, 7));
    for (; count < total; count++) {
        tl_value *recent = values[count - 1 - pick(&seed, 3)], *any = values[pick(&seed, count)];
        values[count] = random_step(graph, &seed, recent, any);
    }
    tl_trial_output(trial, values[pick(&seed, count)]);
    tl_value *loss = tl_sum(graph, tl_unary(graph, TL_TANH, values[count - 1]), 0, 1);
    tl_gradients(graph, loss, values, INPUTS, gradients);
    for (int i = 0; i < INPUTS; i++)
        if (gradients[i])
            tl_assign(graph, values[i], tl_subtract(graph, values[i], tl_scale(graph, gradients[i], 0.01)));
}

static void random_graphs_give_the_same_answers_fused(void **state) {
    tl_device *device = open_or_skip(*state), *cpu = open_or_skip("cpu");
    int fused_tasks = 0, plain_tasks = 0, graphs = device->kind == TL_CPU ? 400 : device->kind == TL_CUDA ? 4 : 1;
    for (int seed = 1; seed <= graphs; seed++) {
        tl_trial fused, plain;
        build_random(&fused, TALUS_F64, (uint32_t)seed);
        build_random(&plain, TALUS_F64, (uint32_t)seed);
        assert_ok(tl_trial_plan(
            &fused, device,
            &(tl_plan_options){.choice = TL_CHOOSE_BY_RULE, .threads = 1 + (seed % 50 == 0), .option = seed % 2}));
        assert_ok(tl_trial_plan(&plain, cpu, &(tl_plan_options){.choice = TL_CHOOSE_REFERENCE, .threads = 1}));
        assert_ok(tl_trial_run(&fused, 2));
        assert_ok(tl_trial_run(&plain, 2));
        assert_ok(tl_trial_compare(&fused, &plain));
        fused_tasks += tl_plan_get_facts(fused.plan).tasks;
        plain_tasks += tl_plan_get_facts(plain.plan).tasks;
        tl_trial_release(&fused);
        tl_trial_release(&plain);
    }
    assert_true(fused_tasks < plain_tasks);
}

/* Dense layers with bias and tanh, trained by SGD with momentum. */
static tl_plan_facts plan_stack(int layers) {
    enum { MOST_LAYERS = 512 };
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_graph *graph = trial.graph;
    tl_value *parameters[2 * MOST_LAYERS], *gradients[2 * MOST_LAYERS], *x = tl_trial_input(&trial, TL_SHAPE(5, 12));
    for (int i = 0; i < 2 * layers; i += 2) {
        parameters[i] = tl_trial_input(&trial, TL_SHAPE(12, 12));
        parameters[i + 1] = tl_trial_input(&trial, TL_SHAPE(12));
        x = tl_unary(graph, TL_TANH, tl_add(graph, tl_dense(graph, x, parameters[i], TALUS_F32), parameters[i + 1]));
    }
    tl_value *losses = tl_cross_entropy(graph, x, tl_trial_indices(&trial, TALUS_I32, TL_SHAPE(5), 12));
    tl_gradients(graph, tl_sum(graph, losses, 0, 0), parameters, 2 * layers, gradients);
    for (int i = 0; i < 2 * layers; i++) {
        tl_value *velocity = tl_trial_input(&trial, parameters[i]->shape);
        tl_value *next = tl_add(graph, tl_scale(graph, velocity, 0.9), gradients[i]);
        tl_assign(graph, velocity, next);
        tl_assign(graph, parameters[i], tl_subtract(graph, parameters[i], tl_scale(graph, next, 0.01)));
    }
    assert_ok(tl_trial_plan(&trial, open_or_skip("cpu"), &by_rule));
    tl_plan_facts facts = tl_plan_get_facts(trial.plan);
    tl_trial_release(&trial);
    return facts;
}

static void a_layer_costs_four_kernels_in_two_stages(UNUSED void **state) {
    for (int layers = 1; layers <= 512; layers *= 2) {
        tl_plan_facts facts = plan_stack(layers);
        /* Forward, and three gradients; the loss takes the place of the first layer's data gradient. */
        assert_int_equal(facts.tasks, 4 * layers);
        assert_int_equal(facts.launches, 2 * layers + 1);
    }
}

static void a_chain_of_maps_works_in_place(void **state) {
    tl_device *device = open_or_skip(*state);
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_value *x = tl_trial_input(&trial, TL_SHAPE(64, 64));
    for (int i = 0; i < 20; i++)
        x = tl_unary(trial.graph, TL_TANH, x);
    tl_trial_output(&trial, x);
    assert_ok(tl_trial_plan(&trial, device, &(tl_plan_options){.choice = TL_CHOOSE_REFERENCE}));
    assert_int_equal(tl_plan_get_facts(trial.plan).workspace_bytes, sizeof(float) * 64 * 64);
    tl_trial_release(&trial);
}

static void a_chain_too_long_for_one_kernel_is_split(UNUSED void **state) {
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F64));
    tl_value *x = tl_trial_input(&trial, TL_SHAPE(3));
    for (int i = 1; i <= 500; i++)
        x = tl_add(trial.graph, x, tl_constant(trial.graph, i));
    const double *y = tl_trial_output(&trial, x);
    assert_ok(tl_trial_plan(&trial, open_or_skip("cpu"), &by_rule));
    assert_ok(tl_trial_run(&trial, 1));
    assert_near(y[2], trial.tensors[0].elements[2] + 500 * 501 / 2.0, 1e-9);
    assert_in_range(tl_plan_get_facts(trial.plan).tasks, 8, 10);
    tl_trial_release(&trial);
}

static void a_slot_can_be_transposed_onto_itself(void **state) {
    tl_device *device = open_or_skip(*state);
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_value *x = tl_trial_input(&trial, TL_SHAPE(90, 90));
    tl_assign(trial.graph, x, tl_transpose(trial.graph, x, (const int[]){1, 0}));
    double *elements = trial.tensors[0].elements, upper = elements[89], lower = elements[90L * 89];
    assert_ok(tl_trial_plan(&trial, device, &by_rule));
    assert_ok(tl_trial_run(&trial, 1));
    assert_true(upper != lower && elements[89] == lower && elements[90L * 89] == upper);
    tl_trial_release(&trial);
}

static void shapes_that_do_not_fit_name_the_layer(UNUSED void **state) {
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_graph_set_origin(trial.graph, "join");
    tl_value *a = tl_trial_input(&trial, TL_SHAPE(4, 3)), *b = tl_trial_input(&trial, TL_SHAPE(4, 5));
    tl_trial_output(&trial, tl_softmax(trial.graph, tl_add(trial.graph, a, b)));
    assert_fails(tl_trial_plan(&trial, open_or_skip("cpu"), &by_rule), TALUS_BAD_INPUT, "\"join\"", "4x3", "4x5");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(random_graphs_give_the_same_answers_fused),
        ON_EACH_DEVICE(a_slot_can_be_transposed_onto_itself),
        cmocka_unit_test(a_layer_costs_four_kernels_in_two_stages),
        ON_EACH_DEVICE(a_chain_of_maps_works_in_place),
        cmocka_unit_test(a_chain_too_long_for_one_kernel_is_split),
        cmocka_unit_test(shapes_that_do_not_fit_name_the_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
