/* Every kernel against the f64 reference. A first argument chooses tests by a pattern, such as "*cuda". */
#include "core/numbers.h"
#include "plan/check.h"
#include "support/check.h"
#include "support/devices.h"

#include <stdlib.h>
#include <string.h>

static void check(tl_device *device, talus_dtype storage, tl_coverage coverage, tl_plan_options options, int most) {
    static tl_trial references[TL_ONE_CASE + 1]; /* they take long, so all tests share them */
    tl_trial *expected = &references[coverage];
    if (!expected->plan)
        assert_ok(tl_check_expected(expected, coverage));
    if (getenv("TALUS_TEST_BRIEF"))
        most = 1;
    tl_plan_facts facts = {.most_options = 1};
    for (; options.option < tl_min(most, facts.most_options); options.option++)
        assert_ok(tl_check_against(expected, coverage, device, storage, &options, &facts));
}

/* A GPU compiles each case and each option anew, and PoCL takes a second for each kernel. TALUS_TEST_THOROUGH checks
 * everything regardless; TALUS_TEST_BRIEF is for a run under a sanitizer. */
static void check_device(const char *name, talus_dtype storage, tl_choice choice, tl_coverage on_opencl) {
    tl_device *device = open_or_skip(name);
    tl_plan_options options = {.choice = choice};
    int most = choice == TL_CHOOSE_REFERENCE ? 1 : INT32_MAX;
    if (device->kind == TL_CPU || getenv("TALUS_TEST_THOROUGH"))
        check(device, storage, TL_ALL_CASES, options, most);
    else if (device->kind == TL_OPENCL)
        check(device, storage, on_opencl, options, 1);
    else if (getenv("TALUS_TEST_BRIEF"))
        check(device, storage, TL_ESSENTIAL_CASES, options, 1);
    else
        check(device, storage, TL_ALL_CASES, options, (int)tl_min(most, 3));
}

static void f32_kernels_agree(void **state) {
    check_device(*state, TALUS_F32, TL_CHOOSE_BY_RULE, TL_ESSENTIAL_CASES);
}

static void bf16_kernels_agree(void **state) {
    check_device(*state, TALUS_BF16, TL_CHOOSE_BY_RULE, TL_ONE_CASE);
}

static void f16_kernels_agree(void **state) {
    check_device(*state, TALUS_F16, TL_CHOOSE_BY_RULE, TL_ONE_CASE);
}

static void f64_kernels_agree(void **state) {
    check_device(*state, TALUS_F64, TL_CHOOSE_BY_RULE, TL_ONE_CASE);
}

static void reference_kernels_agree_unfused(void **state) {
    check_device(*state, TALUS_F32, TL_CHOOSE_REFERENCE, TL_ONE_CASE);
}

static void every_instruction_set_agrees_on_any_number_of_threads(UNUSED void **state) {
    static const char *const sets[] = {"generic", "avx2", "avx512", "neon"};
    for (int i = 0; i < TL_LENGTH(sets); i++) {
        tl_device *device = NULL;
        setenv("TALUS_ISA", sets[i], 1);
        talus_status status = tl_device_open("cpu", NULL, &device);
        unsetenv("TALUS_ISA");
        if (status == TALUS_NO_DEVICE && i > 0)
            continue;
        assert_ok(status);
        check(device, TALUS_F32, TL_ALL_CASES, (tl_plan_options){TL_CHOOSE_BY_RULE, .threads = 1}, INT32_MAX);
        check(device, TALUS_F32, TL_ALL_CASES, (tl_plan_options){TL_CHOOSE_BY_RULE, .threads = 5}, 1);
    }
}

/* With three multiprocessors each group takes many tiles, and with all of them groups share sums. */
static void every_tiling_for_hopper_agrees(UNUSED void **state) {
    tl_device *device = open_or_skip("cuda");
    int processors = device->processors, most = getenv("TALUS_TEST_THOROUGH") ? 17 : 3;
    tl_trial expected;
    assert_ok(tl_check_expected(&expected, TL_WIDE_CASES));
    for (int option = 1; option < most; option++) {
        tl_plan_options options = {TL_CHOOSE_BY_RULE, .option = option};
        device->processors = option % 3 == 2 ? processors : 3;
        talus_status status =
            tl_check_against(&expected, TL_WIDE_CASES, device, option == 4 ? TALUS_F16 : TALUS_BF16, &options, NULL);
        device->processors = processors;
        assert_ok(status);
    }
    tl_trial_release(&expected);
}

static void check_wide(talus_dtype storage, tl_plan_options options, const char *expected_label) {
    tl_device *device = open_or_skip("cuda");
    tl_trial expected, trial;
    tl_text description = {0};
    assert_ok(tl_check_expected(&expected, TL_WIDE_CASES));
    assert_ok(tl_check_build(&trial, storage, TL_WIDE_CASES));
    assert_ok(tl_trial_plan(&trial, device, &options));
    assert_ok(tl_trial_run(&trial, 2));
    trial.storage = options.tf32 ? TALUS_F16 : storage; /* for the tolerance: the two have as many digits */
    assert_ok(tl_trial_compare(&trial, &expected));
    tl_plan_describe(trial.plan, &description);
    bool was_used = strstr(tl_text_string(&description), expected_label);
    tl_text_release(&description);
    tl_trial_release(&trial);
    tl_trial_release(&expected);
    if (!was_used) {
        print_message("skipped: this card has no kernel \"%s\"\n", expected_label);
        skip();
    }
}

static void tf32_agrees(UNUSED void **state) {
    check_wide(TALUS_F32, (tl_plan_options){TL_CHOOSE_BY_RULE, .tf32 = true}, "mma");
}

static void nvidias_libraries_agree(UNUSED void **state) {
    check_wide(TALUS_F32, (tl_plan_options){TL_CHOOSE_BY_RULE, .option = 1, .prefers_libraries = true}, "cudnn");
    check_wide(TALUS_BF16, (tl_plan_options){TL_CHOOSE_BY_RULE, .option = 1, .prefers_libraries = true}, "cublaslt");
}

static void a_wrong_answer_is_named(UNUSED void **state) {
    tl_trial expected;
    assert_ok(tl_check_expected(&expected, TL_ESSENTIAL_CASES));
    tl_trial_tensor *last = &expected.tensors[expected.tensor_count - 1];
    assert_non_null(last->origin);
    last->elements[2] += 0.01;
    assert_fails(
        tl_check_against(&expected, TL_ESSENTIAL_CASES, open_or_skip("cpu"), TALUS_F32, &(tl_plan_options){0}, NULL),
        TALUS_DEVICE_FAILED, last->origin, "element 2");
    tl_trial_release(&expected);
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(f32_kernels_agree),
        ON_EACH_DEVICE(bf16_kernels_agree),
        ON_EACH_DEVICE(f16_kernels_agree),
        ON_EACH_DEVICE(f64_kernels_agree),
        ON_EACH_DEVICE(reference_kernels_agree_unfused),
        cmocka_unit_test(every_instruction_set_agrees_on_any_number_of_threads),
        cmocka_unit_test(every_tiling_for_hopper_agrees),
        cmocka_unit_test(tf32_agrees),
        cmocka_unit_test(nvidias_libraries_agree),
        cmocka_unit_test(a_wrong_answer_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
