/* Kernels from strings: what is built, what is refused, and what check mode finds. */
#include "core/numbers.h"
#include "core/os/file.h"
#include "kernel/compute.h"
#include "kernel/text/source.h"
#include "support/check.h"
#include "support/cpu_trial.h"
#include "support/devices.h"
#include "support/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ITEM "TALUS_ITEM_KERNEL(k, (TALUS_INOUT(float, x))) {\n"
#define GROUP "TALUS_KERNEL(k, 8, (TALUS_INOUT(float, x))) {\n"

static talus_context *open_context(const char *device, bool check) {
    talus_context *context;
    (void)open_or_skip(device);
    assert_ok(
        talus_context_open(&(talus_context_options){sizeof(talus_context_options), device, .check = check}, &context));
    return context;
}

static const talus_kernel *named(const talus_program *program, const char *name) {
    const talus_kernel *kernel;
    assert_ok(talus_program_find(program, name, &kernel));
    return kernel;
}

/* As an editor on Windows saves it; with a header, a kernel that a macro makes, and names that OpenCL has too. */
static void a_string_runs_and_tells_its_signature(void **state) {
    (void)scratch_text("pair.h", "#pragma once\ntypedef struct { float scale; int shift; } pair;");
    static const char source[] =
        "\xEF\xBB\xBF#include <math.h>\r\n#include \"pair.h\"\r\n#include \"pair.h\" // again\r\n"
        "/* not this:\r\n#include <unistd.h>\r\n malloc(1) */\r\n"
        "#define MAKE(name, size) \\\r\n  TALUS_KERNEL(name, size, (TALUS_VAL(pair, step), TALUS_INOUT(talus_real, "
        "half))) { \\\r\n"
        "    talus_each_item(i) half[i] = half[i] * step.scale + step.shift; }\r\n"
        "MAKE(mix, 1 + 2)\r\nTALUS_ITEM_KERNEL(idle, ()) {}";
    talus_context *context = open_context(*state, false);
    talus_program *program;
    assert_ok(talus_program_compile(context, source, scratch_path("k.c"), &program));
    const talus_kernel *mix = named(program, "mix");
    const struct {
        float scale;
        int shift;
    } step = {2, 1};
    float x[4] = {1, 2, 3, 4};
    assert_ok(TALUS_LAUNCH(context, mix, (1), talus_struct(&step, sizeof step), talus_host(TALUS_F32, 4, x)));
    assert_ok(talus_launch(context, named(program, "idle"), 1, (int64_t[]){9}, 0, NULL));
    assert_memory_equal(x, ((float[]){3, 5, 7, 4}), sizeof x);
    assert_int_equal(talus_kernel_get_signature(mix)->group_size, 3);
    assert_string_equal(talus_kernel_get_parameter(mix, 0)->name, "step");
    assert_string_equal(talus_kernel_get_parameter(mix, 0)->type_name, "pair");
    assert_string_equal(talus_kernel_get_parameter(mix, 1)->name, "half");
    assert_int_equal(talus_kernel_get_parameter(mix, 1)->type, TALUS_F32);
    assert_null(talus_program_kernel(program, 2));
    talus_context_destroy(context);
    talus_program_destroy(program);
}

/* Strings are always optimised in full. With AVX-512 the lanes could scatter into one private array between them. */
static void each_lane_has_its_own_state(UNUSED void **state) {
    static const char source[] =
        "#define SWAP(i) int a[2]; a[x[i] & 1] = i; a[1 - (x[i] & 1)] = -i; x[i] = a[x[i] >> 1 & 1]\n"
        "TALUS_HELPER void swap(TALUS_GLOBAL int *x, int i) { SWAP(i); }\n"
        "TALUS_ITEM_KERNEL(item, (TALUS_INOUT(int, x))) { const int i = talus_id(0); SWAP(i); }\n"
        "TALUS_KERNEL(helper, 64, (TALUS_INOUT(int, x))) { talus_each_item(i) swap(x, i); }\n"
        "TALUS_KERNEL(bits, 64, (TALUS_INOUT(int, x))) { int TALUS_PER_ITEM(left);\n"
        "    talus_each_item(i) talus_own(left, i) = i, x[i] = 0;\n"
        "    talus_each_item_lockstep(i, going, talus_own(left, i) > 0) talus_own(left, i) /= 2, x[i] += going; }";
    talus_context *context = open_context("cpu", false);
    talus_program *program;
    assert_ok(talus_program_compile(context, source, NULL, &program));
    for (int k = 0; k < 3; k++) {
        int x[64];
        for (int i = 0; i < 64; i++)
            x[i] = i / 3;
        assert_ok(TALUS_LAUNCH(context, talus_program_kernel(program, k), (k ? 1 : 64), talus_host(TALUS_I32, 64, x)));
        for (int i = 0; i < 64; i++)
            assert_int_equal(x[i], k == 2 ? (int)ceil(log2(i + 1)) : i / 3 % 2 == i / 6 % 2 ? i : -i);
    }
    talus_context_destroy(context);
    talus_program_destroy(program);
}

static void without_a_compiler_opencl_stands_in(UNUSED void **state) {
    if (tl_device_open_opencl_processor(&(tl_device *){0}) != TALUS_OK) {
        print_message("skipped: %s\n", talus_error());
        skip();
    }
    assert_int_equal(setenv("TALUS_CC", "/no/such/cc", 1), 0);
    a_string_runs_and_tells_its_signature(&(void *){"cpu"});
}

static int restore_compiler(UNUSED void **state) {
    return unsetenv("TALUS_CC");
}

// clang-format off
#define FUNCTIONS(X) \
    X(sin(x)) X(cos(x)) X(tan(x)) X(asin(x)) X(acos(x)) X(atan(x)) X(atan2(x, y)) X(sinh(x)) X(cosh(x)) X(tanh(x)) \
    X(asinh(x)) X(acosh(y)) X(atanh(x)) X(exp(x)) X(exp2(x)) X(exp10(x)) X(expm1(x)) X(log(y)) X(log2(y)) \
    X(log10(y)) X(log1p(x)) X(pow(y, x)) X(sqrt(y)) X(cbrt(x)) X(hypot(x, y)) X(erf(x)) X(erfc(x)) X(floor(y)) \
    X(ceil(y)) X(trunc(-y)) X(rint(y)) X(round(y)) X(round(-y)) X(fabs(x)) X(fmin(x, y - 2)) X(fmax(x, y - 2)) \
    X(copysign(y, x)) X(fma(x, y, y)) X(rsqrt(y)) X(sinpi(y)) X(cospi(y)) X(tanpi(x / 4))
#define RARE_FUNCTIONS(X) \
    X(tgamma(y)) X(lgamma(y)) X(fmod(y, x + 1)) X(remainder(y, x + 1)) X(fdim(y, x + 2)) X(nextafter(x, y)) \
    X(ldexp(x, 3)) X(fmax(x, x *NAN)) X(sqrtf(y) > 1.3) X(abs((int)-y)) X(!!isnan(x * NAN)) X(!!isinf(INFINITY * y))
// clang-format on
#define rsqrt(x) (1 / sqrt(x))
#define sinpi(x) sin(M_PI *(x))
#define cospi(x) cos(M_PI *(x))
#define tanpi(x) tan(M_PI *(x))
#define AS_STATEMENT(call) "out[32 * row++ + i] = " #call ";\n"
#define AS_NAME(call) #call,
#define AS_VALUE(call) call,
#define MATH_KERNEL(name, type, list)                                                                                  \
    "TALUS_ITEM_KERNEL(" name ", (TALUS_OUT(double, out))) {\nint i = talus_id(0), row = 0;\n"                         \
    "const " type " x = (i - 15.5f) / 16, y = 1 + i / 8.0f;\n" list(AS_STATEMENT) "}\n"

/* The C library is the reference. Rare functions have kernels of their own, since they keep a loop from vectorising. */
static void the_math_library_is_there(void **state) {
    static const char *const names[] = {FUNCTIONS(AS_NAME) RARE_FUNCTIONS(AS_NAME)};
    enum { ROWS = TL_LENGTH(names), RARE = TL_LENGTH(((const char *[]){RARE_FUNCTIONS(AS_NAME)})) };
    (void)open_if_quick(*state);
    talus_context *context = open_context(*state, false);
    talus_program *program;
    assert_ok(talus_program_compile(context,
                                    MATH_KERNEL("a", "float", FUNCTIONS) MATH_KERNEL("b", "float", RARE_FUNCTIONS)
                                        MATH_KERNEL("c", "double", FUNCTIONS)
                                            MATH_KERNEL("d", "double", RARE_FUNCTIONS),
                                    NULL, &program));
    for (int wide = 0; wide < 2; wide++) {
        double out[ROWS][32];
        assert_ok(TALUS_LAUNCH(context, named(program, wide ? "c" : "a"), (32),
                               talus_host(TALUS_F64, 32L * (ROWS - RARE), out)));
        assert_ok(TALUS_LAUNCH(context, named(program, wide ? "d" : "b"), (32),
                               talus_host(TALUS_F64, 32L * RARE, out[ROWS - RARE])));
        for (int i = 0; i < 32; i++) {
            const double x = (i - 15.5) / 16, y = 1 + i / 8.0;
            const double expected[] = {FUNCTIONS(AS_VALUE) RARE_FUNCTIONS(AS_VALUE)}; // NOLINT: floats are on trial
            for (int row = 0; row < ROWS; row++)
                if (!(fabs(out[row][i] - expected[row]) <= (wide ? 1e-14 : 2e-6) * (1 + fabs(expected[row]))))
                    fail_msg("%s at %g, %g is %.17g, not %.17g", names[row], x, y, out[row][i], expected[row]);
        }
    }
    talus_context_destroy(context);
    talus_program_destroy(program);
}

/* PoCL has doubles, but is told here that it lacks them. */
static void wide_sums_need_no_doubles(UNUSED void **state) {
    static const char source[] =
        "TALUS_KERNEL(k, 100, (TALUS_OUT(talus_wide, sum))) { TALUS_LOCAL talus_wide part[100];\n"
        "    talus_each_item(i) part[i] = talus_wide_product(1 / (i + 1.0f), 1e6f / (i + 3));\n"
        "    const talus_wide total = talus_group_sum(part); talus_once *sum = total; }";
    tl_device *device = open_if_quick("opencl");
    talus_context *context = open_context("opencl", false);
    talus_program *program;
    const bool had_f64 = device->has_f64;
    device->has_f64 = false;
    const talus_status status = talus_program_compile(context, source, NULL, &program);
    device->has_f64 = had_f64;
    assert_ok(status);
    float sum[2];
    double expected = 0;
    assert_ok(TALUS_LAUNCH(context, named(program, "k"), (1), talus_host(TALUS_RAW, sizeof sum, sum)));
    for (int i = 0; i < 100; i++)
        expected += (double)(1 / ((float)i + 1)) * (1e6F / (float)(i + 3));
    assert_near(tl_wide_value(&(tl_device){.has_f64 = false}, sum) / expected, 1, 1e-13);
    talus_context_destroy(context);
    talus_program_destroy(program);
}

static void what_a_gpu_cannot_do_is_refused(void **state) {
    static const struct {
        const char *source, *place, *cause;
    } cases[] = {
        {"#include <stdlib.h>\n" ITEM "x = malloc(4);\n}", "k.c:3:", "cannot call malloc"},
        {"#include <stdio.h>\n" ITEM "\nfopen(\"a\", \"r\");\n}", "k.c:4:", "cannot call fopen"},
        {"#define GET(n) \\\n  calloc(n, 1)\n" ITEM "}", "k.c:2:", "cannot call calloc"},
        {"int puts(const char *);\n" ITEM "}", "k.c:1:", "puts"},
        {"\n#include <unistd.h>\n" ITEM "}", "k.c:2:", "cannot include <unistd.h>"},
        {"int a(int);\nint b(int n) { return a(n); }\nint a(int n) {\nreturn b(n); }" ITEM "}", "k.c:2:", "recursion"},
        {"int counter;\n" ITEM "}", "k.c:1:", "TALUS_CONSTANT"},
        {"\nstatic const float table[] = {1, 2};\n" ITEM "}", "k.c:2:", "TALUS_CONSTANT"},
        {ITEM "static int calls;\n}", "k.c:2:", "static"},
        {ITEM "long double y;\n}", "k.c:2:", "long double"},
        {ITEM "float (*f)(float);\n}", "k.c:2:", "pointers to functions"},
        {ITEM "talus_barrier();\n}", "k.c:2:", "needs a group"},
        {GROUP "talus_each_item(i)\nif (i) return;\n}", "k.c:3:", "`return` would leave"},
        {GROUP "talus_once {\nfor (;;) break;\nif (x[0]) {} else break;\n}}", "k.c:4:", "`break` would leave"},
        {GROUP "talus_each_item(i) {\ntalus_barrier(); }}", "k.c:3:", "stands in a block"},
        {GROUP "float sum = 0;\ntalus_each_item(i) { float sum = 0; sum += i; }\ntalus_each_item(i) sum += x[i]; }",
         "k.c:4:", "sum belongs to the whole group"},
        {GROUP "int n = 0;\ntalus_once { *(x + n) = n <= 1; x[n] = n == 1;\nif (n) ++n; }}", "k.c:4:", "n belongs"},
        {GROUP "{ TALUS_LOCAL float a[2]; }}", "k.c:2:", "outermost"},
        {"#define HEAD TALUS_KERNEL(k, 8, ())\nHEAD {}", "k.c:1:", "{ must follow"},
        {"#if 0\nint a;\n#else\n#line 70 \"other.c\"\nint b;\n#endif\n", "other.c:70:", "variables"},
        {"#if 0\n#include <math.h>\n#endif\n" ITEM "x[0] = 1 +;\n}", "k.c:5:", "expr"},
    };
    talus_context *context = open_context(*state, false);
    talus_program *program;
    for (int i = 0; i < TL_LENGTH(cases); i++)
        assert_fails(talus_program_compile(context, cases[i].source, "k.c", &program), TALUS_BAD_INPUT, cases[i].place,
                     cases[i].cause);
    if (strcmp(*state, "opencl") != 0) {
        assert_fails(talus_program_compile(context, ITEM "float a[(int)x[0]]; a[0] = 1;\n}", "k.c", &program),
                     TALUS_BAD_INPUT, "k.c:2:");
        assert_fails(talus_program_compile(context, "", "k.c", &program), TALUS_BAD_INPUT, "k.c has no kernels");
        assert_fails(talus_program_compile(context, "TALUS_ITEM_KERNEL(k, (TALUS_VAL(bool, b))) {}", "k.c", &program),
                     TALUS_BAD_INPUT, "no GPU can take b");
    }
    talus_context_destroy(context);
}

static void the_cpu_refuses_memory_that_no_gpu_has(UNUSED void **state) {
    talus_context *context = open_context("cpu", false);
    talus_program *program;
    assert_fails(talus_program_compile(context, GROUP "TALUS_LOCAL float a[12289];\n}", "k.c", &program),
                 TALUS_BAD_INPUT, "k.c:2:", "48 KiB");
    talus_context_destroy(context);
}

/* Pieces of a real file, shuffled and cut. The sanitizers are the judge; a refusal must still name a place. */
static void damaged_text_is_refused_or_passed_on(UNUSED void **state) {
    tl_text whole = {0};
    uint64_t seed = 7;
    int refused = 0;
    assert_ok(tl_file_read("tests/kernel/samples.kernels.c", 1 << 20, &whole));
    for (int round = 0; round < (getenv("TALUS_TEST_THOROUGH") ? 5000 : 60); round++) {
        tl_text text = {0}, flat = {0}, source = {0};
        for (int64_t pieces = draw(&seed, 1, 4); pieces > 0; pieces--) {
            const int64_t from = draw(&seed, 0, (int64_t)whole.length);
            tl_text_append(&text, whole.data + from,
                           (size_t)draw(&seed, 0, tl_min((int64_t)whole.length - from, round % 2 ? 30 : 900)));
            tl_text_printf(&text, "%s",
                           (const char *[]){"", "\n#", "\n#if 0\n", "\"%", "\\", "/*", "\n#define A ", "\n#line 9 \"",
                                            "\n#endif", "\n#include <"}[draw(&seed, 0, 9)]);
        }
        assert_ok(tl_flatten(&(tl_origin){.path = "k.c", .text = tl_text_string(&text)}, &flat));
        if (tl_vet(flat.data) != TALUS_OK) {
            assert_non_null(strchr(talus_error(), ':'));
            refused++;
        }
        assert_ok(tl_write_source(&(tl_device){.kind = TL_OPENCL}, flat.data, &source));
        tl_text_release(&text);
        tl_text_release(&flat);
        tl_text_release(&source);
    }
    assert_true(refused > 0);
    tl_text_release(&whole);
}

static void check_mode_names_kernel_item_and_line(void **state) {
    static const char source[] =
        "#define X (TALUS_INOUT(float, x))\n"
        "TALUS_HELPER float at(TALUS_GLOBAL float *x, int i) {\n    return x[i];\n}\n"
        "TALUS_ITEM_KERNEL(past, X) { x[4 * talus_id(0)] = 1; }\n" /* line 5 */
        "TALUS_ITEM_KERNEL(before, X) { x[talus_id(0)] = at(x, talus_id(0) == 2 ? -1 : 7); }\n"
        "TALUS_ITEM_KERNEL(shift, X) {\n    const float next = x[talus_id(0) + 1];\n    x[talus_id(0)] = next; }\n"
        "TALUS_ITEM_KERNEL(own, X) { float a[2] = {0}; x[talus_id(0)] = a[talus_id(0)]; }\n" /* line 10 */
        "TALUS_ITEM_KERNEL(divide, X) { x[talus_id(0)] = 6 / (1 - talus_id(0)); }\n"
        "TALUS_ITEM_KERNEL(peek, X) { if (talus_id(0) || x[0] == 0) talus_atomic_add(x, 1); }\n"
        "TALUS_KERNEL(hasty, 4, X) { TALUS_LOCAL float a[4];\n"
        "    talus_each_item_nosync(i) a[i] = i;\n"
        "    talus_once_nosync x[talus_group(0)] = a[3]; }\n" /* line 15 */
        "TALUS_KERNEL(loose, 4, X) { x[talus_group(0)] = 1; }\n"
        "TALUS_KERNEL(clash, 4, X) { talus_each_item(i) x[i] = 1; }\n"
        "TALUS_ITEM_KERNEL(cast, (TALUS_IN(float, x))) { *(TALUS_GLOBAL float *)x = 1; }\n"
        "TALUS_ITEM_KERNEL(wild, X) { x[1L << 40] = 1; }\n";
    static const char *const cases[][2] = {
        {"past", "k.c:5: kernel past: out of range: item 2 writes x[8], and x has 8 elements"},
        {"before", "k.c:3: kernel before: out of range: item 2 reads x[-1]"},
        {"shift", "k.c:9: kernel shift: race: item 1 writes x[1], which item 0 reads at k.c:8"},
        {"own", "k.c:10: kernel own: out of range: item 2 uses element 2 of a 'float"},
        {"divide", "k.c:11: kernel divide: division by zero: item 1"},
        {"peek", "k.c:12: kernel peek: race: item 1 writes x[0], which item 0 reads"},
        {"hasty", "k.c:15: kernel hasty: race: item 0 of group 0 reads a local array's element, which item 3 of group "
                  "0 writes at k.c:14"},
        {"loose", "k.c:16: kernel loose: write outside a block: group 0 writes x[0]"},
        {"clash", "k.c:17: kernel clash: race: item 0 of group 1 writes x[0], which item 0 of group 0 writes"},
        {"cast", "k.c:18: kernel cast: read-only array: item 0 writes x[0]"},
        {"wild", "k.c:19: kernel wild: out of range: item 0 writes memory that is in none"},
    };
    (void)open_if_quick(*state);
    talus_context *context = open_context(*state, true);
    talus_program *program;
    float x[8] = {0};
    assert_ok(talus_program_compile(context, source, "k.c", &program));
    for (int i = 0; i < TL_LENGTH(cases); i++)
        assert_fails(TALUS_LAUNCH(context, named(program, cases[i][0]), (3), talus_host(TALUS_F32, 8, x)),
                     TALUS_BAD_INPUT, cases[i][1]);
    assert_memory_equal(x, (float[8]){0}, sizeof x);
    assert_ok(TALUS_LAUNCH(context, named(program, "past"), (2), talus_host(TALUS_F32, 8, x)));
    assert_memory_equal(x, ((float[8]){1, 0, 0, 0, 1}), sizeof x);
    assert_fails(TALUS_LAUNCH(context, named(program, "past"), (1, 2), talus_host(TALUS_F32, 8, x)), TALUS_BAD_INPUT,
                 "item (0, 1) writes x[0], which item (0, 0)");
    talus_context_destroy(context);
    talus_program_destroy(program);
}

static void nvrtc_takes_a_string_and_names_its_faults(UNUSED void **state) {
    tl_device *compiler;
    talus_context *context;
    talus_program *program;
    if (tl_device_open_cuda_compiler(75, &compiler) != TALUS_OK && !is_required("nvrtc"))
        skip();
    assert_ok(tl_context_on(compiler, NULL, 0, &context));
    assert_fails(talus_program_compile(context, ITEM "x[0] = 1 +;\n}", "k.c", &program), TALUS_BAD_INPUT,
                 "k.c:2: error");
    assert_ok(talus_program_compile(
        context, MATH_KERNEL("a", "float", FUNCTIONS) MATH_KERNEL("b", "float", RARE_FUNCTIONS), NULL, &program));
    talus_program_destroy(program);
    talus_context_destroy(context);
}

/* An argument such as "*cuda" chooses among the tests. */
int main(int count, char **arguments) {
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(a_string_runs_and_tells_its_signature),
        cmocka_unit_test_teardown(without_a_compiler_opencl_stands_in, restore_compiler),
        cmocka_unit_test(each_lane_has_its_own_state),
        ON_EACH_DEVICE(the_math_library_is_there),
        cmocka_unit_test(wide_sums_need_no_doubles),
        ON_EACH_DEVICE(what_a_gpu_cannot_do_is_refused),
        cmocka_unit_test(the_cpu_refuses_memory_that_no_gpu_has),
        cmocka_unit_test(damaged_text_is_refused_or_passed_on),
        ON_EACH_DEVICE(check_mode_names_kernel_item_and_line),
        cmocka_unit_test(nvrtc_takes_a_string_and_names_its_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
