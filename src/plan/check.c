#include "plan/check.h"

#include "core/dtype.h"
#include "core/numbers.h"

talus_status tl_check_build(tl_trial *trial, talus_dtype storage, tl_coverage coverage) {
    TL_TRY(tl_trial_begin(trial, storage));
    tl_cases_add(trial, coverage);
    return trial->graph->status;
}

talus_status tl_check_expected(tl_trial *expected, tl_coverage coverage) {
    tl_device *cpu = NULL;
    TL_TRY(tl_check_build(expected, TALUS_F64, coverage));
    TL_TRY(tl_device_open("cpu", NULL, &cpu));
    TL_TRY(tl_trial_plan(expected, cpu, &(tl_plan_options){.choice = TL_CHOOSE_REFERENCE}));
    return tl_trial_run(expected, 1);
}

static talus_status run_and_compare(tl_trial *trial, const tl_trial *expected, tl_device *device,
                                    const tl_plan_options *options) {
    TL_TRY(tl_trial_plan(trial, device, options));
    /* The second run meets whatever the first left in the workspace. */
    TL_TRY(tl_trial_run(trial, 2));
    return tl_trial_compare(trial, expected);
}

talus_status tl_check_against(const tl_trial *expected, tl_coverage coverage, tl_device *device, talus_dtype storage,
                              const tl_plan_options *options, tl_plan_facts *facts) {
    tl_trial trial;
    talus_status status = tl_check_build(&trial, storage, coverage);
    if (status == TALUS_OK)
        status = run_and_compare(&trial, expected, device, options);
    if (status == TALUS_OK && facts)
        *facts = tl_plan_get_facts(trial.plan);
    tl_trial_release(&trial);
    return status;
}

talus_status tl_check_device(tl_device *device, const tl_notices *notices, int *checked) {
    static const talus_dtype types[] = {TALUS_F32, TALUS_BF16, TALUS_F16, TALUS_F64};
    tl_coverage coverage = device->kind == TL_CPU ? TL_ALL_CASES : TL_ESSENTIAL_CASES;
    tl_trial expected;
    talus_status status = tl_check_expected(&expected, coverage);
    *checked = 0;
    for (int i = 0; i < TL_LENGTH(types) - !device->has_f64 && status == TALUS_OK; i++) {
        tl_plan_facts facts = {0};
        tl_notify(notices, "checking %s in %s", device->name, tl_dtype_name(types[i]));
        status = tl_check_against(&expected, coverage, device, types[i],
                                  &(tl_plan_options){.choice = TL_CHOOSE_BY_RULE}, &facts);
        *checked += facts.tasks;
    }
    tl_trial_release(&expected);
    return status;
}
