/* What the planner does for normalised networks, and how a plan too large for the reference kernels is checked. */
#include "ops/exchange/exchange.h"
#include "ops/normalise/folded.h"
#include "plan/gradient.h"
#include "plan/inside.h"
#include "plan/spot_check.h"
#include "plan/trial.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const tl_plan_options by_rule = {TL_CHOOSE_BY_RULE, .threads = 2};

static void statistics_hold_far_from_zero(void **state) {
    tl_device *device = open_if_quick(*state);
    enum { ROWS = 9001, CHANNELS = 12 };
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_value *x = tl_trial_input(&trial, TL_SHAPE(ROWS, CHANNELS));
    double *given = trial.tensors[0].elements;
    for (int i = 0; i < ROWS * CHANNELS; i++)
        given[i] = (float)(given[i] + 3000);
    tl_moments moments;
    const double *y = tl_trial_output(&trial, tl_normalise(trial.graph, x, &(tl_normalisation){0}, &moments));
    const double *variances = tl_trial_output(&trial, moments.variance);
    assert_ok(tl_trial_plan(&trial, device, &by_rule));
    assert_ok(tl_trial_run(&trial, 1));
    for (int c = 0; c < CHANNELS; c++) {
        double mean = 0, variance = 0;
        for (int i = c; i < ROWS * CHANNELS; i += CHANNELS)
            mean += given[i] / ROWS;
        for (int i = c; i < ROWS * CHANNELS; i += CHANNELS)
            variance += (given[i] - mean) * (given[i] - mean) / ROWS;
        assert_true(fabs(variances[c] / variance - 1) < 1e-5);
        assert_true(fabs(y[c] - (given[c] - mean) / sqrt(variance)) < 1e-5);
    }
    tl_trial_release(&trial);
}

/* A product, normalised and rectified, then another; and the gradients of the input and the first weights. */
static void build_block(tl_trial *trial, talus_dtype storage, bool folded, int64_t rows) {
    assert_ok(tl_trial_begin(trial, storage));
    tl_graph *graph = trial->graph;
    tl_value *inputs[] = {tl_trial_input(trial, TL_SHAPE(rows, 16)), tl_trial_input(trial, TL_SHAPE(64, 16))};
    tl_value *y = tl_dense(graph, tl_unary(graph, TL_EXP, inputs[0]), inputs[1], storage), *gradients[2];
    tl_normalisation how = {.epsilon = 1e-5};
    y = folded ? tl_normalise_folded(graph, y, &how, NULL) : tl_normalise(graph, y, &how, NULL);
    y = tl_dense(graph, tl_unary(graph, TL_RELU, y), tl_trial_input(trial, TL_SHAPE(8, 64)), storage);
    tl_gradients(graph, tl_sum(graph, tl_multiply(graph, y, tl_trial_input(trial, y->shape)), 0, 1), inputs, 2,
                 gradients);
    tl_trial_output(trial, y);
    tl_trial_output(trial, gradients[0]);
    tl_trial_output(trial, gradients[1]);
}

static void folding_and_fusing_change_no_answer(UNUSED void **state) {
    tl_device *cpu = open_or_skip("cpu");
    tl_trial expected, trial;
    build_block(&expected, TALUS_F64, false, 1100);
    assert_ok(tl_trial_plan(&expected, cpu, &(tl_plan_options){TL_CHOOSE_REFERENCE}));
    assert_ok(tl_trial_run(&expected, 1));
    for (int folded = 0; folded < 2; folded++) {
        build_block(&trial, TALUS_F32, folded, 1100);
        assert_ok(tl_trial_plan(&trial, cpu, &by_rule));
        assert_ok(tl_trial_run(&trial, 2));
        assert_ok(tl_trial_compare(&trial, &expected));
        tl_trial_release(&trial);
    }
    tl_trial_release(&expected);
}

/* This needs NVRTC, and so compiles Hopper's kernels too. */
static void a_folded_block_passes_over_its_wide_tensor_five_times(UNUSED void **state) {
    enum { ROWS = 1 << 21, WIDE = ROWS * 64 };
    tl_device *compiler = NULL;
    if (tl_device_open_cuda_compiler(90, &compiler) == TALUS_NO_DEVICE || !compiler->has_warpgroups) {
        print_message("skipped: no NVRTC for sm_90a\n");
        skip();
    }
    tl_graph *graph = tl_graph_create(TALUS_F32);
    tl_value *x = tl_graph_external(graph, TALUS_BF16, TL_SHAPE(ROWS, 16)), *gradients[2];
    tl_value *weights[] = {tl_graph_external(graph, TALUS_BF16, TL_SHAPE(64, 16)),
                           tl_graph_external(graph, TALUS_BF16, TL_SHAPE(8, 64))};
    tl_value *y = tl_normalise(graph, tl_dense(graph, x, weights[0], TALUS_BF16), &(tl_normalisation){0}, NULL);
    y = tl_dense(graph, tl_unary(graph, TL_RELU, y), weights[1], TALUS_BF16);
    tl_gradients(graph, tl_sum(graph, tl_multiply(graph, y, y), 0, 1), weights, 2, gradients);
    for (int i = 0; i < 2; i++)
        tl_assign(graph, tl_graph_external(graph, TALUS_F32, weights[i]->shape), gradients[i]);
    tl_plan *plan = NULL;
    assert_ok(tl_plan_create(graph, compiler, &by_rule, &plan));
    int64_t bytes = 0;
    for (int t = 0; t < plan->facts.tasks; t++) {
        const tl_node *node = plan->tasks[t].task.node;
        for (int i = 0; i < node->input_count + node->output_count; i++) {
            const tl_value *value =
                i < node->input_count ? node->inputs[i].value : node->outputs[i - node->input_count].value;
            bytes += value->count == WIDE ? (int64_t)tl_value_bytes(value) : 0;
        }
    }
    /* The activation is written and read by two products, its gradient by one, and its mask is a bit each way. */
    assert_int_equal(bytes, (int64_t)WIDE * 2 * 5 + WIDE / 8 * 2);
    tl_plan_destroy(plan);
}

static void a_spot_check_sees_a_wrong_element(UNUSED void **state) {
    tl_graph *graph = tl_graph_create(TALUS_F32);
    tl_value *y = tl_dense(graph, tl_graph_external(graph, TALUS_F32, TL_SHAPE(2, 2)),
                           tl_graph_external(graph, TALUS_F32, TL_SHAPE(3, 2)), TALUS_F32);
    float x[] = {1, 2, 3, 4}, weights[] = {1, 0, 0, 1, 1, -1}, result[] = {1, 2, -1, 3, 4, -1};
    tl_spot spot = {.node = y->producer, .real = TALUS_F32, .operands = {x, weights, result}};
    double worst = 0;
    assert_ok(tl_spot_check(&spot, &worst));
    assert_true(worst == 0);
    for (int i = 0; i < 2; i++) {
        result[5] = i ? NAN : -1.1F;
        assert_fails(tl_spot_check(&spot, &worst), TALUS_DEVICE_FAILED, "2x3 output differs");
    }
    tl_graph_destroy(graph);
}

static void a_sum_that_cancels_may_keep_its_rounding_and_no_more(UNUSED void **state) {
    tl_graph *graph = tl_graph_create(TALUS_F32);
    tl_value *total = tl_sum(graph, tl_graph_external(graph, TALUS_F32, TL_SHAPE(1, 4)), 1, 1);
    float x[] = {1, -1, 0.25F, 0x1p-20F - 0.25F}, result = 0x1p-19F;
    tl_spot spot = {.node = total->producer, .real = TALUS_F32, .operands = {x, &result}};
    double worst = 0;
    assert_ok(tl_spot_check(&spot, &worst));
    result = 1e-3F;
    assert_fails(tl_spot_check(&spot, &worst), TALUS_DEVICE_FAILED, "output differs");
    tl_graph_destroy(graph);
}

#define WIDE_LAYER "{'type': 'dense', 'units': 512}"
#define THREE_WIDE_LAYERS WIDE_LAYER ", " WIDE_LAYER ", " WIDE_LAYER

static void a_gradient_is_on_its_way_before_the_backward_pass_ends(UNUSED void **state) {
    tl_model *model = resolved_model("{'input': [512], 'loss': 'mse', 'layers': [" THREE_WIDE_LAYERS
                                     ", " THREE_WIDE_LAYERS ", " THREE_WIDE_LAYERS "]}");
    tl_exchange table = {0};
    tl_feed feed = {TALUS_F32, 4, 8, .division = TL_BY_ITEMS, .ranks = 2, .share = {0, 4, 8, .exchange = &table}};
    tl_lowered lowered;
    tl_plan *plan = NULL;
    assert_ok(tl_lower_training(model, &feed, 1, &lowered));
    assert_ok(tl_plan_create(lowered.graph, open_or_skip("cpu"), &by_rule, &plan));
    int sent = 0, sent_before_last_product = 0;
    for (const tl_placed_task *placed = plan->tasks; placed < plan->tasks + plan->facts.tasks; placed++) {
        const char *name = placed->task.node->op->name;
        sent += strcmp(name, "exchange") == 0;
        sent_before_last_product = strcmp(name, "product") == 0 ? sent : sent_before_last_product;
    }
    assert_in_range(sent_before_last_product, 2, sent - 1);
    tl_plan_destroy(plan);
    free(lowered.slots);
    tl_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(statistics_hold_far_from_zero),
        cmocka_unit_test(folding_and_fusing_change_no_answer),
        cmocka_unit_test(a_folded_block_passes_over_its_wide_tensor_five_times),
        cmocka_unit_test(a_gradient_is_on_its_way_before_the_backward_pass_ends),
        cmocka_unit_test(a_spot_check_sees_a_wrong_element),
        cmocka_unit_test(a_sum_that_cancels_may_keep_its_rounding_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
