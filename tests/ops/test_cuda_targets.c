/* Every CUDA kernel compiles for the oldest cards and for Hopper. This needs NVRTC, but no GPU. */
#include "ir/counters.h"
#include "plan/check.h"
#include "support/check.h"
#include "support/devices.h"

#include <stdlib.h>
#include <string.h>

/* Sums long enough for groups to share, and the end of a step. */
static void add_what_the_cases_lack(tl_trial *trial) {
    tl_graph *graph = trial->graph;
    tl_value *x = tl_trial_input(trial, TL_SHAPE(1, 100000));
    tl_trial_output(trial, tl_dense(graph, x, x, TALUS_F32));
    tl_value *counters = tl_trial_indices(trial, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT), 1);
    tl_value *loss = tl_sum(graph, x, 0, 1);
    tl_end_batch(graph, counters, tl_trial_input(trial, TL_SHAPE(3)), loss, tl_unary(graph, TL_IS_FINITE, loss),
                 &(tl_step_rules){1, 4, 2, 9, -3, 3});
}

static void compile(int arch, talus_dtype storage, tl_coverage coverage, tl_choice choice, const char *expected_label) {
    tl_device *compiler = NULL;
    if (tl_device_open_cuda_compiler(arch, &compiler) == TALUS_NO_DEVICE) {
        print_message("skipped: %s\n", talus_error());
        assert_false(arch >= 75 && is_required("nvrtc"));
        skip();
    }
    tl_trial trial;
    tl_text description = {0};
    assert_ok(tl_check_build(&trial, storage, coverage));
    if (coverage == TL_ESSENTIAL_CASES)
        add_what_the_cases_lack(&trial);
    assert_ok(tl_trial_plan(&trial, compiler, &(tl_plan_options){.choice = choice}));
    tl_plan_describe(trial.plan, &description);
    assert_non_null(strstr(tl_text_string(&description), expected_label));
    tl_text_release(&description);
    tl_trial_release(&trial);
}

/* Only the product is different code for each type. */
static void compile_all(int arch) {
    compile(arch, TALUS_BF16, TL_ESSENTIAL_CASES, TL_CHOOSE_BY_RULE, arch >= 80 ? "mma" : "fma");
    compile(arch, TALUS_F32, TL_ONE_CASE, TL_CHOOSE_BY_RULE, "fma");
    compile(arch, TALUS_F64, TL_ONE_CASE, TL_CHOOSE_REFERENCE, "reference");
}

/* For a card whose branches in the kernels are all sm_90's too, but for the choice of product. */
static void compile_product(int arch) {
    if (getenv("TALUS_TEST_THOROUGH"))
        compile_all(arch);
    else
        compile(arch, TALUS_BF16, TL_ONE_CASE, TL_CHOOSE_BY_RULE, "mma");
}

/* These two need an older NVRTC, which TALUS_LIBRARY_PATH can name. */
static void kernels_compile_for_sm_35(UNUSED void **state) {
    compile_all(35);
}

static void kernels_compile_for_sm_50(UNUSED void **state) {
    compile_all(50);
}

static void kernels_compile_for_sm_75(UNUSED void **state) {
    compile_all(75);
}

static void kernels_compile_for_sm_80(UNUSED void **state) {
    compile_product(80);
}

static void kernels_compile_for_sm_90(UNUSED void **state) {
    compile_all(90);
    compile(90, TALUS_F64, TL_ONE_CASE, TL_CHOOSE_BY_RULE, "fma");
    compile(90, TALUS_F16, TL_ONE_CASE, TL_CHOOSE_BY_RULE, "mma");
}

static void kernels_compile_for_sm_120(UNUSED void **state) {
    compile_product(120);
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_compile_for_sm_35), cmocka_unit_test(kernels_compile_for_sm_50),
        cmocka_unit_test(kernels_compile_for_sm_75), cmocka_unit_test(kernels_compile_for_sm_80),
        cmocka_unit_test(kernels_compile_for_sm_90), cmocka_unit_test(kernels_compile_for_sm_120),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
