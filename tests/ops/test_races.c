/* The dialect's kernels on Oclgrind, a simulated OpenCL device that reports data races and stray accesses.
 * It lacks some of LLVM's intrinsics: `clang -x cl -Oz -S -emit-llvm` on a kernel shows which line makes one. */
#include "core/os/file.h"
#include "kernel/compile.h"
#include "plan/check.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char driver[] = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";

static tl_device *open_oclgrind(void) {
    if (!tl_file_exists(driver) && !is_required("oclgrind")) {
        print_message("skipped: %s is missing; install oclgrind\n", driver);
        skip();
    }
    unsetenv("OCL_ICD_FILENAMES");
    setenv("OCL_ICD_VENDORS", driver, 1);
    setenv("OCLGRIND_DATA_RACES", "1", 1);
    setenv("OCLGRIND_LOG", scratch_path("findings"), 1);
    tl_device *device = NULL;
    assert_ok(tl_device_open("opencl:0", NULL, &device));
    assert_non_null(strstr(device->model, "Oclgrind"));
    return device;
}

static const char *findings(void) {
    static char text[2048];
    FILE *log = fopen(scratch_path("findings"), "r");
    assert_non_null(log);
    text[fread(text, 1, sizeof text - 1, log)] = '\0';
    assert_int_equal(fclose(log), 0);
    return text;
}

static void kernels_have_no_races(UNUSED void **state) {
    tl_device *device = open_oclgrind();
    tl_trial expected;
    assert_ok(tl_check_expected(&expected, TL_ESSENTIAL_CASES));
    assert_ok(tl_check_against(&expected, TL_ESSENTIAL_CASES, device, TALUS_F32, &(tl_plan_options){0}, NULL));
    tl_trial_release(&expected);
    assert_string_equal(findings(), "");
}

static void a_missing_barrier_would_be_found(UNUSED void **state) {
    tl_device *device = open_oclgrind();
    const tl_backend *backend = device->backend;
    tl_program program = {0};
    tl_stream *stream = NULL;
    tl_buffer buffer;
    tl_text_printf(&program.source, "__kernel void talus_main(__global int *y) { __local int x[2]; int i = "
                                    "get_local_id(0); x[i] = i; y[i] = x[1 - i]; }");
    assert_ok(tl_compile(device, &program, 1));
    assert_ok(backend->open_stream(device, &stream));
    assert_ok(backend->allocate(device, 2 * sizeof(int32_t), &buffer));
    assert_ok(backend->launch(stream, &(tl_launch){program.function, 1, 2, .buffer_count = 1, .buffers = &buffer}));
    backend->close_stream(stream);
    backend->release(device, buffer);
    backend->unload(device, program.function);
    tl_text_release(&program.source);
    assert_non_null(strstr(findings(), "data race"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_have_no_races),
        cmocka_unit_test(a_missing_barrier_would_be_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
