/* Every case's gradients against central differences along a random direction, in f64. All cases share one graph, so
 * the n-th input of each is moved at once. */
#include "core/random.h"
#include "plan/cases.h"
#include "plan/check.h"
#include "support/check.h"
#include "support/devices.h"

#include <math.h>

enum { MOST_CASES = 256, MOST_INPUTS = 4 };

static const double nudge = 1e-7;

/* One case's tensors, as tl_cases_add lays them out. */
typedef struct view {
    tl_trial_tensor *inputs[MOST_INPUTS], *result, *weighting, *gradients;
    int input_count, gradient_count;
} view;

static int find_cases(tl_trial *trial, view *cases) {
    int count = 0;
    for (tl_trial_tensor *tensor = trial->tensors; tensor < trial->tensors + trial->tensor_count; tensor++) {
        if (tensor == trial->tensors || tensor->origin != tensor[-1].origin) {
            assert_true(count < MOST_CASES);
            cases[count++] = (view){0};
        }
        view *item = &cases[count - 1];
        if (!item->result && tensor->role == TL_TRIAL_INPUT)
            item->inputs[item->input_count++] = tensor;
        else if (!item->result && tensor->role == TL_TRIAL_OUTPUT)
            item->result = tensor, item->weighting = tensor + 1, item->gradients = tensor + 2;
        else if (tensor->role == TL_TRIAL_OUTPUT)
            item->gradient_count++;
    }
    return count;
}

static double direction(uint32_t stream, int64_t i) {
    return tl_random_uniform(1, stream, 0, (uint64_t)i) - 0.5;
}

static void move(const view *cases, int count, int which, uint32_t stream, double distance) {
    for (const view *item = cases; item < cases + count; item++)
        for (int64_t i = 0;
             which < item->gradient_count && item->inputs[which] && i < item->inputs[which]->value->count; i++)
            item->inputs[which]->elements[i] += distance * direction(stream, i);
}

static double weighted_result(const view *item) {
    double sum = 0;
    for (int64_t i = 0; i < item->result->value->count; i++)
        sum += item->result->elements[i] * item->weighting->elements[i];
    return sum;
}

static int check_input(tl_trial *trial, const view *cases, int count, int which) {
    double ahead[MOST_CASES];
    move(cases, count, which, 0, nudge);
    assert_ok(tl_trial_run(trial, 1));
    for (int c = 0; c < count; c++)
        ahead[c] = weighted_result(&cases[c]);
    move(cases, count, which, 0, -2 * nudge);
    assert_ok(tl_trial_run(trial, 1));
    int checked = 0;
    for (int c = 0; c < count; c++) {
        if (which >= cases[c].gradient_count)
            continue;
        const tl_trial_tensor *gradient = &cases[c].gradients[which];
        double slope = 0, squares = 0, measured = (ahead[c] - weighted_result(&cases[c])) / (2 * nudge);
        for (int64_t i = 0; i < gradient->value->count; i++) {
            slope += gradient->elements[i] * direction(0, i);
            squares += gradient->elements[i] * gradient->elements[i];
        }
        if (!(squares > 0 && fabs(slope - measured) <= 1e-5 * sqrt(squares)))
            fail_msg("%s, input %d: the slope is %.10g, but differences give %.10g", gradient->origin, which, slope,
                     measured);
        checked++;
    }
    return checked;
}

static void gradients_match_finite_differences(void **state) {
    tl_device *device = open_or_skip(*state);

    tl_trial trial;
    assert_ok(tl_check_build(&trial, TALUS_F64, device->kind == TL_OPENCL ? TL_ONE_CASE : TL_ALL_CASES));
    assert_ok(tl_trial_plan(&trial, device, &(tl_plan_options){.choice = TL_CHOOSE_BY_RULE}));
    view cases[MOST_CASES];
    int count = find_cases(&trial, cases), checked = 0;
    /* The data has ties, where pooling and ReLU have no slope. */
    for (int which = 0; which < MOST_INPUTS; which++)
        move(cases, count, which, (uint32_t)which + 1, 3e-3);
    for (int which = 0; which < MOST_INPUTS; which++)
        checked += check_input(&trial, cases, count, which);
    assert_true(checked > count);
    tl_trial_release(&trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_EACH_DEVICE(gradients_match_finite_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
