/* Reduce, scan, sort and histogram, against plain loops and qsort. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "core/random.h"
#include "kernel/compute.h"
#include "support/check.h"
#include "support/devices.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <talus/talus.h>

enum { MOST = 70001 };
static const int64_t counts[] = {0, 1, 17, 4096, 4097, MOST};
static uint64_t input[MOST], output[MOST];

static talus_context *open_context(const char *name, int threads) {
    talus_context *context = NULL;
    open_if_quick(name);
    assert_ok(talus_context_open(&(talus_context_options){sizeof(talus_context_options), name, threads}, &context));
    return context;
}

static void fill(talus_dtype type, int64_t count, double low, double high) {
    for (int64_t i = 0; i < count; i++)
        tl_element_set(input, type, i, low + (high - low) * tl_random_uniform(type, 0, 0, (uint64_t)i));
}

static double combine(const char *name, double a, double b) {
    return strcmp(name, "sum") == 0 ? a + b : strcmp(name, "min") == 0 ? fmin(a, b) : fmax(a, b);
}

static void builtin_operators_match_a_loop(void **state) {
    static const struct {
        const char *name;
        talus_dtype type;
        double low, high, identity, tolerance;
    } cases[] = {
        {"sum", TALUS_F32, -1, 2, 0, 0.05},       {"sum", TALUS_F64, -1, 2, 0, 1e-8},
        {"sum", TALUS_I32, -900, 1000},           {"sum", TALUS_I64, -1e10, 1e10},
        {"min", TALUS_F32, -1, 1, INFINITY},      {"max", TALUS_F64, -2, -1, -INFINITY},
        {"min", TALUS_U32, 1e9, 4e9, UINT32_MAX}, {"max", TALUS_I32, -2e9, -1, INT32_MIN},
        {"min", TALUS_I64, -1e15, 1e15, 0x1p63},  {"max", TALUS_U64, 0, 1e19},
    };
    talus_context *context = open_context(*state, 0);
    for (int c = 0; c < TL_LENGTH(cases); c++)
        for (int n = 0; n < TL_LENGTH(counts); n++) {
            talus_dtype type = cases[c].type;
            talus_argument from = talus_host(type, counts[n], input), to = talus_host(type, MOST, output);
            fill(type, counts[n], cases[c].low, cases[c].high);
            assert_ok(talus_scan(context, NULL, cases[c].name, counts[n], from, to));
            double total = cases[c].identity;
            for (int64_t i = 0; i < counts[n]; i++) {
                total = combine(cases[c].name, total, tl_element_get(input, type, i));
                assert_near(tl_element_get(output, type, i), total, cases[c].tolerance);
            }
            assert_ok(talus_reduce(context, NULL, cases[c].name, counts[n], from, to));
            double found = tl_element_get(output, type, 0);
            assert_true(found == total || fabs(found - total) <= cases[c].tolerance);
        }
    float with_nan[] = {1, NAN, 0, 2}, extreme = 0;
    assert_ok(
        talus_reduce(context, NULL, "min", 4, talus_host(TALUS_F32, 4, with_nan), talus_host(TALUS_F32, 1, &extreme)));
    assert_true(isnan(extreme));
    talus_context_destroy(context);
}

static void sums_have_the_bits_of_one_cpu_thread(void **state) {
    talus_context *contexts[] = {open_context(*state, 3), open_context("cpu", 1)};
    static float sums[2][MOST + 1];
    fill(TALUS_F32, MOST, -1e3, 1e3);
    for (int i = 0; i < 2; i++) {
        talus_argument from = talus_host(TALUS_F32, MOST, input);
        assert_ok(talus_scan(contexts[i], NULL, "sum", MOST, from, talus_host(TALUS_F32, MOST, sums[i])));
        assert_ok(talus_reduce(contexts[i], NULL, "sum", MOST, from, talus_host(TALUS_F32, 1, &sums[i][MOST])));
        talus_context_destroy(contexts[i]);
    }
    assert_memory_equal(sums[0], sums[1], sizeof *sums);
}

typedef struct map {
    uint32_t factor, offset, length;
} map;

static const char maps[] = "#include <talus/kernel.h>\n"
                           "#include <talus/kernel/operator.h>\n"
                           "typedef struct map { uint32_t factor, offset, length; } map;\n"
                           "TALUS_HELPER map unchanged(void) { map f = {1, 0, 0}; return f; }\n"
                           "TALUS_HELPER map then(map f, map g) {\n"
                           "    map h = {g.factor * f.factor, g.factor * f.offset + g.offset, f.length + g.length};\n"
                           "    return h;\n"
                           "}\n"
                           "TALUS_OPERATOR(compose, map, unchanged(), then);\n";

/* Three levels of tiles, in place, in a buffer from an offset that wide loads cannot take. */
static void an_operator_need_not_commute(void **state) {
    enum { COUNT = 1024 * 1024 + 1029, BYTES = COUNT * sizeof(map), OFFSET = sizeof(map) };
    talus_context *context = open_context(*state, 0);
    talus_program *program = NULL;
    talus_buffer *buffer = NULL;
    map *given = malloc(BYTES), *scanned = malloc(BYTES), whole, total = {1, 0, 0};
    for (uint32_t i = 0; i < COUNT; i++)
        given[i] = (map){tl_scramble(i) | 1, tl_scramble(~i), 1};
    assert_ok(talus_program_compile(context, maps, "maps.c", &program));
    assert_ok(talus_buffer_create(context, TALUS_RAW, OFFSET + BYTES, &buffer));
    assert_ok(talus_buffer_write(context, buffer, OFFSET, BYTES, given));
    talus_argument part = talus_part(buffer, OFFSET);
    assert_ok(talus_reduce(context, program, "compose", COUNT, part, talus_host(TALUS_RAW, sizeof whole, &whole)));
    assert_ok(talus_scan_exclusive(context, program, "compose", COUNT, part, part));
    assert_ok(talus_buffer_read(context, buffer, OFFSET, BYTES, scanned));
    for (int i = 0; i < COUNT; i++) {
        map next = {given[i].factor * total.factor, given[i].factor * total.offset + given[i].offset, total.length + 1};
        given[i] = total;
        total = next;
    }
    assert_true(memcmp(scanned, given, BYTES) == 0);
    assert_memory_equal(&whole, &total, sizeof total);
    assert_fails(talus_reduce(context, program, "sum", 1, part, part), TALUS_BAD_INPUT, "no operator \"sum\"");
    talus_argument numbers = talus_host(TALUS_U64, 3, input);
    assert_fails(talus_reduce(context, program, "compose", 1, numbers, numbers), TALUS_BAD_INPUT, "takes structs");
    free(given);
    free(scanned);
    talus_buffer_destroy(buffer);
    talus_program_destroy(program);
    talus_context_destroy(context);
}

typedef struct ranked {
    double key;
    int64_t place;
} ranked;

static int stable_order(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (a->place > b->place) - (a->place < b->place);
}

typedef struct sort_case {
    talus_dtype type;
    double low, high;
    int64_t value_bytes, descending, key_bits;
} sort_case;

static void check_sort(talus_context *context, const sort_case *it, int64_t count) {
    static const double special[] = {NAN, 0.0, -0.0, -INFINITY, -NAN, 0.0, -0.0};
    static ranked expected[MOST];
    static uint8_t values[MOST * 12];
    size_t bytes = tl_dtype_size(it->type), value_bytes = (size_t)it->value_bytes;
    fill(it->type, count, it->low, it->high);
    for (int64_t i = 0; i < count; i++) {
        if (tl_dtype_is_float(it->type) && i % 100 < TL_LENGTH(special))
            tl_element_set(input, it->type, i, special[i % 100]);
        double key = tl_element_get(input, it->type, i);
        key = it->key_bits ? fmod(key, ldexp(1, (int)it->key_bits)) : isnan(key) ? INFINITY : key;
        expected[i] = (ranked){it->descending ? -key : key, i};
        for (size_t k = 0; k < value_bytes; k++)
            values[i * value_bytes + k] = (uint8_t)((i >> 8 * (k % 3)) + k);
    }
    qsort(expected, (size_t)count, sizeof *expected, stable_order);
    memcpy(output, input, (size_t)count * bytes);
    talus_argument of_values = talus_host(TALUS_RAW, sizeof values, values);
    talus_sort_options options = {sizeof options, value_bytes ? &of_values : NULL, it->value_bytes, it->descending,
                                  it->key_bits};
    assert_ok(talus_sort(context, count, talus_host(it->type, count, output), &options));
    for (int64_t i = 0; i < count; i++) {
        bool is_right = memcmp((char *)output + i * bytes, (char *)input + expected[i].place * bytes, bytes) == 0;
        for (size_t k = 0; k < value_bytes; k++)
            is_right &= values[i * value_bytes + k] == (uint8_t)((expected[i].place >> 8 * (k % 3)) + k);
        assert_true(is_right);
    }
}

static void sorting_is_stable(void **state) {
    static const sort_case cases[] = {
        {TALUS_F32, -1e3, 1e3, 4}, {TALUS_F64, -1, 1, 12, 1},     {TALUS_F16, -9, 9, 3},        {TALUS_BF16, -9, 9},
        {TALUS_I32, -2e9, 2e9},    {TALUS_U32, 0, 4e9, 4, 1, 19}, {TALUS_I64, -9e18, 9e18, 8},  {TALUS_U64, 0, 1.8e19},
        {TALUS_I8, -128, 127, 3},  {TALUS_U8, 0, 2, 4},           {TALUS_I16, -3e4, 3e4, 1, 1},
    };
    talus_context *context = open_context(*state, 0);
    for (int c = 0; c < TL_LENGTH(cases); c++)
        for (int n = 0; n < TL_LENGTH(counts); n++)
            check_sort(context, &cases[c], counts[n]);
    talus_context_destroy(context);
}

static void histograms_have_numpys_edges(void **state) {
    enum { MOST_BINS = 5000 };
    static const struct {
        talus_dtype type;
        double from, to, low, high;
        int64_t bins;
    } cases[] = {
        {TALUS_F32, -1.5, 1.5, -1, 1.1, 21}, {TALUS_F64, 1e9, 1e9 + 1, 1e9, 1e9 + 1, MOST_BINS},
        {TALUS_F16, -1, 1, -0.3, 0.7, 10},   {TALUS_U8, 0, 256, 0, 256, 256},
        {TALUS_I8, -130, 130, -300, 300, 7}, {TALUS_I32, -20, 20, -10, 10, 30},
        {TALUS_U64, 0, 100, -5, 1e30, 3},    {TALUS_U16, 0, 9, -9, -1, 2},
    };
    static int64_t found[MOST_BINS], expected[MOST_BINS];
    talus_context *context = open_context(*state, 0);
    for (int c = 0; c < TL_LENGTH(cases); c++) {
        double low = cases[c].low, high = cases[c].high, width = (high - low) / (double)cases[c].bins;
        fill(cases[c].type, MOST, cases[c].from, cases[c].to);
        for (int64_t i = 0; i <= cases[c].bins + 1; i++)
            tl_element_set(input, cases[c].type, i, i > cases[c].bins ? NAN : low + (double)i * width);
        memset(expected, 0, sizeof expected);
        for (int64_t i = 0; i < MOST; i++) {
            double x = tl_element_get(input, cases[c].type, i);
            if (!(x >= low && x <= high))
                continue;
            int64_t bin = tl_min((int64_t)((x - low) / width) + 1, cases[c].bins - 1);
            while (x < low + (double)bin * width)
                bin--;
            expected[bin]++;
        }
        assert_ok(talus_histogram(context, MOST, talus_host(cases[c].type, MOST, input), cases[c].bins, low, high,
                                  talus_host(TALUS_I64, MOST_BINS, found)));
        assert_memory_equal(found, expected, (size_t)cases[c].bins * sizeof *found);
    }
    talus_context_destroy(context);
}

/* A later call that needs more working memory must not take the sequence's away. */
static void a_recorded_scan_runs_again(void **state) {
    talus_context *context = open_context(*state, 0);
    talus_buffer *buffer = NULL;
    talus_sequence *sequence = NULL;
    uint64_t last = 0;
    for (int i = 0; i < MOST; i++)
        input[i] = 1;
    assert_ok(talus_buffer_create(context, TALUS_U64, MOST, &buffer));
    assert_ok(talus_buffer_write(context, buffer, 0, MOST, input));
    assert_ok(talus_sequence_begin(context));
    assert_ok(talus_scan(context, NULL, "sum", MOST, talus_whole(buffer), talus_whole(buffer)));
    assert_ok(talus_sequence_end(context, &sequence));
    assert_ok(talus_sort(context, MOST, talus_host(TALUS_U64, MOST, input), NULL));
    assert_ok(talus_sequence_run(context, sequence));
    assert_ok(talus_sequence_run(context, sequence));
    assert_ok(talus_buffer_read(context, buffer, MOST - 1, 1, &last));
    assert_int_equal(last, (uint64_t)MOST * (MOST + 1) / 2);
    talus_sequence_destroy(sequence);
    talus_buffer_destroy(buffer);
    talus_context_destroy(context);
}

static void the_kernels_compile_for_cuda(UNUSED void **state) {
    extern const talus_kernel_file tl_sort_kernels, tl_histogram_kernels;
    tl_device *device = NULL;
    if (tl_device_open_cuda_compiler(90, &device) != TALUS_OK && !is_required("nvrtc"))
        skip();
    talus_context *context = NULL;
    const talus_kernel *kernel = NULL;
    const talus_program *program = NULL;
    assert_ok(tl_context_on(device, NULL, 0, &context));
    assert_ok(tl_context_kernel(context, &tl_sort_kernels, "move_keys", &kernel));
    assert_ok(tl_context_kernel(context, &tl_histogram_kernels, "count_bins", &kernel));
    assert_ok(
        tl_context_program(context, "#include \"algorithms/operators.kernel.h\"\nTL_OPERATOR_min_f32;", &program));
    assert_ok(tl_context_program(context, maps, &program));
    talus_context_destroy(context);
}

static void bad_arguments_are_refused(UNUSED void **state) {
    talus_context *on = open_context("cpu", 0);
    talus_argument x = talus_host(TALUS_F32, 9, input), y = talus_host(TALUS_F32, 9, output);
    talus_argument bins = talus_host(TALUS_I64, 4, output), bytes = talus_host(TALUS_U8, 9, input);
    assert_fails(talus_reduce(on, NULL, "mean", 9, x, y), TALUS_BAD_INPUT, "talus_reduce", "\"mean\"",
                 "sum, min or max");
    assert_fails(talus_reduce(on, NULL, NULL, 9, x, y), TALUS_BAD_INPUT, "name is NULL");
    assert_fails(talus_reduce(on, NULL, "sum", 10, x, y), TALUS_BAD_INPUT, "has 9 elements, but 10");
    assert_fails(talus_reduce(on, NULL, "sum", -1, x, y), TALUS_BAD_INPUT, "the count is -1");
    assert_fails(talus_reduce(on, NULL, "sum", 9, x, talus_number(1)), TALUS_BAD_INPUT, "the output is no array");
    assert_fails(talus_reduce(on, NULL, "sum", 9, x, bins), TALUS_BAD_INPUT, "f32", "i64");
    assert_fails(talus_reduce(on, NULL, "sum", 9, bytes, bytes), TALUS_BAD_INPUT, "32 or 64 bits, not u8");
    assert_fails(talus_scan(on, NULL, "sum", 9, x, talus_host(TALUS_F32, 9, input + 1)), TALUS_BAD_INPUT, "overlaps");
    assert_fails(talus_sort(on, 9, talus_host(TALUS_F32, 9, NULL), NULL), TALUS_BAD_INPUT, "is NULL");
    assert_fails(talus_sort(on, 9, talus_host(TALUS_RAW, 9, input), NULL), TALUS_BAD_INPUT, "have no order");
    assert_fails(talus_sort(on, 9, talus_host(77, 9, input), NULL), TALUS_BAD_INPUT, "the type 77");
    assert_fails(talus_sort(on, 9, x, &(talus_sort_options){sizeof(talus_sort_options), &x}), TALUS_BAD_INPUT,
                 "overlap");
    assert_fails(talus_sort(on, 9, x, &(talus_sort_options){sizeof(talus_sort_options), .key_bits = 8}),
                 TALUS_BAD_INPUT, "whole numbers");
    assert_fails(talus_histogram(on, 9, x, 0, 0, 1, bins), TALUS_BAD_INPUT, "0 bins");
    assert_fails(talus_histogram(on, 9, x, 5, 0, 1, bins), TALUS_BAD_INPUT, "has 4 elements, but 5");
    assert_fails(talus_histogram(on, 9, x, 4, 1, NAN, bins), TALUS_BAD_INPUT, "finite");
    assert_fails(talus_histogram(on, 9, x, 4, 0, 1, y), TALUS_BAD_INPUT, "i64");
    talus_context_destroy(on);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(builtin_operators_match_a_loop), ON_EACH_DEVICE(sums_have_the_bits_of_one_cpu_thread),
        ON_EACH_DEVICE(an_operator_need_not_commute),   ON_EACH_DEVICE(sorting_is_stable),
        ON_EACH_DEVICE(histograms_have_numpys_edges),   ON_EACH_DEVICE(a_recorded_scan_runs_again),
        cmocka_unit_test(the_kernels_compile_for_cuda), cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
