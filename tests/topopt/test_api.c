/* Topology optimisation's C calls, and its kernels under NVRTC. test_designs.py checks the numbers. */
#include "core/numbers.h"
#include "support/check.h"
#include "support/devices.h"
#include "topopt/solver/engine.h"

#include <math.h>
#include <talus/talus.h>

static const char bar[] =
    "{\"elements\": [4, 2], \"volume\": 1, \"material\": {\"young_modulus\": 8, \"poisson_ratio\": 0},"
    " \"supports\": [{\"on\": \"left\"}], \"loads\": [{\"on\": \"right\", \"force\": [6, 0]}]}";

static void fields_are_read_in_the_problems_units(UNUSED void **state) {
    talus_topopt *topopt = NULL;
    double stress[2][4], moves[3][5][2];
    assert_ok(talus_topopt_create(bar, &(talus_topopt_options){sizeof(talus_topopt_options), "cpu", 1}, &topopt));
    assert_int_equal(talus_topopt_read(topopt, TALUS_TOPOPT_STRESS, 0, stress[0], 8), TALUS_BAD_INPUT);
    assert_ok(talus_topopt_run(topopt, NULL, NULL));
    assert_int_equal(talus_topopt_read(topopt, TALUS_TOPOPT_STRESS, 0, stress[0], 7), TALUS_BAD_INPUT);
    assert_int_equal(talus_topopt_read(topopt, TALUS_TOPOPT_STRESS, 1, stress[0], 8), TALUS_BAD_INPUT);
    assert_ok(talus_topopt_read(topopt, TALUS_TOPOPT_STRESS, 0, (double *)stress, 8));
    assert_ok(talus_topopt_read(topopt, TALUS_TOPOPT_DISPLACEMENT, 0, (double *)moves, 30));
    assert_true(fabs(stress[1][2] - 3) < 1e-4);
    assert_true(fabs(moves[2][4][0] - 1.5) < 1e-4 && fabs(moves[2][4][1]) < 1e-4);
    talus_topopt_destroy(topopt);
}

static int stop_at_once(UNUSED const talus_topopt_info *info, UNUSED void *user) {
    return 1;
}

static void a_cancelled_run_goes_on(UNUSED void **state) {
    const char *settings[] = {"filter=sensitivity", "iterations=2"};
    talus_topopt_options options = {sizeof options, "cpu", 1, .settings = settings, .setting_count = 2};
    talus_topopt_info info = {sizeof info};
    talus_topopt *topopt = NULL;
    assert_ok(talus_topopt_load("mbb", &options, &topopt));
    assert_int_equal(talus_topopt_run(topopt, stop_at_once, NULL), TALUS_CANCELLED);
    assert_ok(talus_topopt_run(topopt, NULL, NULL));
    assert_ok(talus_topopt_get_info(topopt, &info));
    assert_int_equal(info.iterations, 2);
    assert_true(fabs(info.compliance - 583.6279) < 1e-3);
    talus_topopt_destroy(topopt);
}

static void the_kernels_compile_for_cuda(UNUSED void **state) {
    tl_device *compiler = NULL;
    talus_context *context = NULL;
    if (tl_device_open_cuda_compiler(90, &compiler) != TALUS_OK && !is_required("nvrtc"))
        skip();
    assert_ok(tl_context_on(compiler, NULL, 0, &context));
    const talus_kernel_file *files[] = {&tl_plane_kernels_f64, &tl_solid_kernels, &tl_topopt_vector_kernels,
                                        &tl_topopt_design_kernels_f64};
    const char *names[] = {"prolong", "prolong", "turn", "blur"};
    for (int i = 0; i < TL_LENGTH(files); i++) {
        const talus_kernel *kernel = NULL;
        assert_ok(tl_context_kernel(context, files[i], names[i], &kernel));
    }
    talus_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_read_in_the_problems_units),
        cmocka_unit_test(a_cancelled_run_goes_on),
        cmocka_unit_test(the_kernels_compile_for_cuda),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
