/* Kernels are compiled and timed once, and the choice is then found in the cache. */
#include "plan/check.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/scratch.h"

#include <stdlib.h>

static tl_plan_facts plan_and_check(tl_device *device, tl_choice choice, tl_coverage coverage) {
    static tl_trial references[TL_ONE_CASE + 1]; /* they take long, so all tests share them */
    tl_trial *expected = &references[coverage];
    tl_plan_facts facts;
    if (!expected->plan)
        assert_ok(tl_check_expected(expected, coverage));
    assert_ok(
        tl_check_against(expected, coverage, device, TALUS_F32, &(tl_plan_options){choice, .threads = 2}, &facts));
    return facts;
}

static void a_second_plan_compiles_and_times_nothing(void **state) {
    tl_device *device = open_or_skip(*state);
    setenv("TALUS_CACHE", scratch_path(*state), 1);
    tl_coverage coverage = device->kind == TL_CPU ? TL_ALL_CASES : TL_ONE_CASE;
    tl_plan_facts first = plan_and_check(device, TL_CHOOSE_BY_TIMING, coverage);
    assert_int_equal(first.timed > 0, first.most_options > 1);
    assert_int_equal(first.compiled > 0, device->kind != TL_CPU);
    tl_plan_facts second = plan_and_check(device, TL_CHOOSE_BY_TIMING, coverage);
    tl_plan_facts known = plan_and_check(device, TL_CHOOSE_KNOWN, coverage);
    assert_int_equal(second.timed + second.compiled + known.timed + known.compiled, 0);
}

static void a_cache_that_cannot_be_written_only_costs_time(UNUSED void **state) {
    setenv("TALUS_CACHE", scratch_text("a file", ""), 1);
    for (int run = 0; run < 2; run++)
        assert_true(plan_and_check(open_or_skip("cpu"), TL_CHOOSE_BY_TIMING, TL_ESSENTIAL_CASES).timed > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(a_second_plan_compiles_and_times_nothing),
        cmocka_unit_test(a_cache_that_cannot_be_written_only_costs_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
