/* Kernels that are compiled into a program, on each device. */
#include "core/numbers.h"
#include "core/os/file.h"
#include "core/os/thread.h"
#include "core/random.h"
#include "kernel/compute.h"
#include "samples.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/scratch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const talus_kernel_file samples;

typedef struct bench {
    talus_context *context;
    talus_program *program;
} bench;

static bench open_with(talus_context_options options) {
    bench made;
    options.size = sizeof options;
    (void)open_or_skip(options.device);
    assert_ok(talus_context_open(&options, &made.context));
    assert_ok(talus_program_open(made.context, &samples, &made.program));
    return made;
}

static bench open_bench(void **state) {
    return open_with((talus_context_options){.device = *state, .threads = 3});
}

static void close_bench(bench b) {
    talus_context_destroy(b.context);
    talus_program_destroy(b.program);
}

static const talus_kernel *named(bench b, const char *name) {
    const talus_kernel *kernel;
    assert_ok(talus_program_find(b.program, name, &kernel));
    return kernel;
}

#define RUN(b, name, range, ...) TALUS_LAUNCH((b).context, named(b, name), range, __VA_ARGS__)
#define RAW(object) talus_host(TALUS_RAW, sizeof(object), &(object))

static void assert_all(const uint8_t *bytes, int64_t count, int value) {
    assert_true(count == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, (size_t)count - 1) == 0));
}

static void visit_range(bench b, const char *name, const int64_t *range, int value) {
    const int64_t count = range[0] * range[1] * range[2], spare = 300;
    uint8_t *bytes = calloc((size_t)(count + spare), 1);
    const talus_argument array = talus_host(TALUS_U8, count + (value == 1 ? spare : 0), bytes);
    assert_ok(talus_launch(b.context, named(b, name), range[2] != 1 ? 3 : range[1] != 1 ? 2 : 1, range, 1, &array));
    assert_all(bytes, count, value);
    assert_all(bytes + count, spare, 0);
    free(bytes);
}

static void each_point_runs_once(void **state) {
    static const int64_t items[][3] = {
        {7, 1, 1},   {1000, 1, 1}, {1009, 1, 1},           {0, 1, 1}, {1, 1, 1}, {37, 19, 1}, {33, 9, 5}, {5, 0, 5},
        {1, 1, 300}, {1, 300, 1},  {65537 * 256 + 1, 1, 1}};
    static const int64_t groups[][3] = {{1, 1, 1}, {70001, 1, 1}, {2, 70001, 1}, {1, 2, 70001}};
    bench b = open_bench(state);
    for (int i = 0; i < TL_LENGTH(items); i++)
        visit_range(b, "visit", items[i], 1);
    for (int i = 0; i < TL_LENGTH(groups); i++)
        visit_range(b, "meet", groups[i], 10);
    close_bench(b);
}

static void a_buffer_may_pass_two_to_the_31(void **state) {
    if (strcmp(*state, "cuda") != 0 && !getenv("TALUS_TEST_THOROUGH"))
        skip();
    const int64_t count = ((int64_t)1 << 31) + 1009;
    bench b = open_bench(state);
    talus_buffer *buffer;
    if (talus_buffer_create(b.context, TALUS_U8, count, &buffer) != TALUS_OK) {
        print_message("%s\n", talus_error());
        close_bench(b);
        skip();
    }
    assert_ok(talus_buffer_zero(b.context, buffer, 0, count));
    assert_ok(talus_context_wait(b.context));
    assert_ok(RUN(b, "visit", (count), talus_whole(buffer)));
    static uint8_t part[1 << 24];
    for (int64_t at = 0; at < count; at += sizeof part) {
        assert_ok(talus_buffer_read(b.context, buffer, at, tl_min(sizeof part, count - at), part));
        assert_all(part, tl_min(sizeof part, count - at), 1);
    }
    talus_buffer_destroy(buffer);
    close_bench(b);
}

static void groups_work_together(void **state) {
    enum { ROWS = 5, WIDTH = 201, NUMBERS = 128 };
    bench b = open_bench(state);
    float x[ROWS * WIDTH], sums[ROWS];
    for (int i = 0; i < ROWS * WIDTH; i++)
        x[i] = (float)i;
    assert_ok(RUN(b, "row_sums", (ROWS), RAW(x), talus_host(TALUS_F32, ROWS, sums), talus_integer(WIDTH)));
    for (int row = 0; row < ROWS; row++)
        assert_near(sums[row], WIDTH * (row * WIDTH + 100.0), 0);

    int steps[NUMBERS], most[2];
    double wides[2], expected[2] = {0};
    assert_ok(RUN(b, "collatz", (2), RAW(steps), RAW(wides), RAW(most)));
    for (int i = 0; i < NUMBERS; i++) {
        int count = 0;
        for (int n = i + 1; n != 1; n = n % 2 ? 3 * n + 1 : n / 2)
            count++;
        assert_int_equal(steps[i / 64 * 64 + i % 16 * 4 + i % 64 / 16], count);
        expected[i / 64] += 1 / (float)(count + 1);
    }
    assert_int_equal(most[0], 112); /* OEIS A006577: from 54, and from 97 */
    assert_int_equal(most[1], 118);
    for (int i = 0; i < 2; i++)
        assert_near(tl_wide_value(tl_context_device(b.context), &wides[i]), expected[i], 1e-13);
    close_bench(b);
}

static void atomics_lose_nothing(void **state) {
    enum { GROUPS = 50, ITEMS = GROUPS * 96 };
    bench b = open_bench(state);
    sample_totals totals = {.all = ~0U, .odd = 5};
    assert_ok(RUN(b, "contend", (GROUPS), RAW(totals)));
    assert_int_equal(totals.large, (int64_t)ITEMS * (ITEMS - 1) / 2 << 32);
    assert_near(totals.wide, ITEMS / 4.0, 0);
    assert_near(totals.real, -ITEMS / 2.0, 0);
    assert_near(totals.greatest, ITEMS - 1, 0);
    assert_int_equal(totals.least, 1 - ITEMS);
    assert_int_equal(totals.count, ITEMS);
    assert_int_equal(totals.firsts, 2);
    assert_in_range(totals.winner, 1, ITEMS);
    assert_int_equal(totals.any, 0xFFFFF);
    assert_int_equal(totals.all, 0xFFF00000);
    assert_int_equal(totals.odd, 5); /* each four numbers in a row cancel */
    close_bench(b);
}

static talus_status run_mixed(bench b, int count, int printed, const int16_t *codes, sample_result *results) {
    const sample_settings settings = {1, 12, printed};
    return RUN(b, "mixed", (count), talus_struct(&settings, sizeof settings), talus_integer(406816880),
               talus_host(TALUS_I16, count, codes), talus_unsigned64(UINT64_MAX - 1),
               talus_host(TALUS_RAW, count * (int64_t)sizeof *results, results));
}

static void structs_tables_and_random_numbers(void **state) {
    enum { COUNT = 20000 };
    static int16_t codes[COUNT];
    static sample_result results[COUNT];
    for (int i = 0; i < COUNT; i++)
        codes[i] = (int16_t)(i * 7 % 1000);
    bench b = open_bench(state);
    assert_ok(run_mixed(b, COUNT, 0, codes, results));
    double uniform = 0, normal = 0, square = 0;
    for (int i = 0; i < COUNT; i++) {
        int tally = 0;
        for (int k = 0; k < 4; k++)
            tally += (codes[i] >> k & 3) == i % 4 ? (int[]){2, 3, 5, 7}[k] : 0;
        assert_int_equal(results[i].tally, tally);
        assert_int_equal(results[i].large, 40681688012);
        assert_near(results[i].third, 1.0 / 3, 0);
        assert_int_equal(results[i].bits, tl_random_words(UINT64_MAX - 1, 0, 0, (uint64_t)i).word[0]);
        uniform += results[i].uniform, normal += results[i].normal, square += pow(results[i].normal, 2);
    }
    assert_near(uniform / COUNT, 0.5, 0.01);
    assert_near(normal / COUNT, 0, 0.03);
    assert_near(square / COUNT, 1, 0.04);
    close_bench(b);
}

static void printed_lines_appear(void **state) {
    bench b = open_bench(state);
    sample_result results[3];
    const char *path = scratch_text("printed", "");
    (void)fflush(stdout);
    const int saved = dup(STDOUT_FILENO);
    FILE *file = fopen(path, "w");
    assert_true(file && dup2(fileno(file), STDOUT_FILENO) >= 0);
    talus_status status = run_mixed(b, 3, 2, (int16_t[3]){0}, results);
    status = status ? status : talus_context_wait(b.context);
    assert_true(dup2(saved, STDOUT_FILENO) >= 0 && close(saved) == 0 && fclose(file) == 0);
    assert_ok(status);
    tl_text text = {0};
    assert_ok(tl_file_read(path, 1000, &text));
    assert_non_null(strstr(tl_text_string(&text), "item 0 has 40681688012%\n"));
    assert_non_null(strstr(tl_text_string(&text), "item 1 has 40681688012%\n"));
    assert_int_equal(text.length, 48);
    tl_text_release(&text);
    close_bench(b);
}

static void host_arrays_are_copied_by_their_marks(void **state) {
    bench b = open_with((talus_context_options){.device = *state, .timed = true});
    const int64_t gpu = strcmp(*state, "cpu") != 0;
    float x[3] = {1, 2, 3}, y[4] = {10, 20, 30}, z[3];
    talus_timing timing = {sizeof timing};
    assert_fails(talus_context_get_timing(b.context, &timing), TALUS_BAD_INPUT, "no launch");
    assert_ok(RUN(b, "saxpy", (3), talus_number(2), RAW(x), RAW(y), RAW(z)));
    assert_memory_equal(z, ((float[]){12, 24, 36}), sizeof z);
    assert_ok(talus_context_get_timing(b.context, &timing));
    assert_true(timing.bytes_in == 28 * gpu && timing.bytes_out == 12 * gpu);
    assert_true(timing.compile_seconds > 0 && timing.run_seconds > 0);
    assert_true((timing.copy_in_seconds > 0) == gpu && (timing.copy_out_seconds > 0) == gpu);
    assert_ok(RUN(b, "saxpy", (3), talus_integer(3), RAW(x), RAW(x), RAW(x)));
    assert_memory_equal(x, ((float[]){4, 8, 12}), sizeof x);
    assert_ok(talus_context_get_timing(b.context, &timing));
    assert_int_equal(timing.bytes_in, 12 * gpu);
    assert_non_null(strstr(talus_program_source(b.program), "z[i] = a * x[i] + y[i];"));
    close_bench(b);
}

static void buffers_sequences_and_events(void **state) {
    bench b = open_bench(state), other = {.program = b.program};
    talus_buffer *buffer;
    talus_sequence *sequence;
    talus_event *before, *after;
    float values[9] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    assert_ok(talus_buffer_create(b.context, TALUS_F32, 9, &buffer));
    assert_ok(talus_buffer_write(b.context, buffer, 0, 9, values));
    assert_ok(talus_sequence_begin(b.context));
    assert_ok(
        RUN(b, "saxpy", (2), talus_number(10), talus_part(buffer, 1), talus_part(buffer, 3), talus_part(buffer, 5)));
    assert_ok(talus_buffer_copy(b.context, buffer, 3, buffer, 5, 2));
    assert_ok(talus_buffer_zero(b.context, buffer, 7, 1));
    assert_fails(talus_buffer_read(b.context, buffer, 0, 9, values), TALUS_BAD_INPUT, "cannot be part of a sequence");
    assert_fails(RUN(b, "visit", (1), RAW(values)), TALUS_BAD_INPUT, "host arrays");
    assert_ok(talus_sequence_end(b.context, &sequence));
    assert_ok(talus_event_record(b.context, &before));
    assert_ok(talus_sequence_run(b.context, sequence));
    assert_ok(talus_event_record(b.context, &after));

    assert_ok(talus_context_open(&(talus_context_options){sizeof(talus_context_options), *state}, &other.context));
    assert_ok(talus_context_follow(other.context, after));
    assert_ok(talus_sequence_run(other.context, sequence));
    assert_ok(talus_buffer_read(other.context, buffer, 0, 9, values));
    assert_memory_equal(values, ((float[]){0, 1, 2, 23, 44, 23, 44, 0, 8}), sizeof values);
    double seconds;
    assert_ok(talus_event_seconds(before, after, &seconds));
    assert_true(seconds > 0);

    assert_fails(talus_buffer_copy(b.context, buffer, 0, buffer, 1, 2), TALUS_BAD_INPUT, "overlap");
    assert_fails(talus_buffer_write(b.context, buffer, 8, 2, values), TALUS_BAD_INPUT, "2 elements from 8", "of 9");
    talus_event_destroy(before);
    talus_event_destroy(after);
    talus_sequence_destroy(sequence);
    talus_context_destroy(other.context);
    close_bench(b);
    talus_buffer_destroy(buffer);
}

/* Small launches may start early on CUDA, and each here reads, as a TALUS_IN, what the last wrote. */
static void launches_see_those_before_them(void **state) {
    enum { COUNT = 1000, TURNS = 500 };
    static float values[3 * COUNT];
    bench b = open_bench(state);
    talus_buffer *buffer;
    for (int i = 0; i < 3 * COUNT; i++)
        values[i] = i < 2 * COUNT ? 0 : 1;
    assert_ok(talus_buffer_create(b.context, TALUS_F32, 3 * COUNT, &buffer));
    assert_ok(talus_buffer_write(b.context, buffer, 0, 3 * COUNT, values));
    for (int turn = 0; turn < TURNS; turn++)
        assert_ok(RUN(b, "saxpy", (COUNT), talus_number(1), talus_part(buffer, turn % 2 * COUNT),
                      talus_part(buffer, 2 * COUNT), talus_part(buffer, (1 - turn % 2) * COUNT)));
    assert_ok(talus_buffer_read(b.context, buffer, 0, COUNT, values));
    for (int i = 0; i < COUNT; i++)
        assert_near(values[i], TURNS, 0);
    talus_buffer_destroy(buffer);
    close_bench(b);
}

static void memory_and_streams_may_be_the_callers(void **state) {
    bench b = open_bench(state), guest = {.program = b.program};
    talus_context_info info = {sizeof info};
    talus_buffer_info place = {sizeof place};
    talus_buffer *buffer, *wrapped;
    uint8_t bytes[5];
    assert_ok(talus_context_get_info(b.context, &info));
    assert_ok(talus_context_open(
        &(talus_context_options){sizeof(talus_context_options), info.device, .cuda_stream = info.cuda_stream},
        &guest.context));
    assert_ok(talus_buffer_create(b.context, TALUS_U8, 5, &buffer));
    assert_ok(talus_buffer_zero(b.context, buffer, 0, 5));
    assert_ok(talus_buffer_get_info(buffer, &place));
    assert_ok(talus_buffer_wrap(guest.context, TALUS_U8, 3, (char *)place.address + 1, &wrapped));
    assert_ok(RUN(guest, "visit", (3), talus_whole(wrapped)));
    talus_buffer_destroy(wrapped);
    talus_context_destroy(guest.context);
    assert_ok(talus_buffer_read(b.context, buffer, 0, 5, bytes));
    assert_memory_equal(bytes, ((uint8_t[]){0, 1, 1, 1, 0}), 5);
    talus_buffer_destroy(buffer);
    close_bench(b);
}

static int stop_from_two(int64_t done, UNUSED int64_t passes, void *user) {
    *(int64_t *)user = done;
    return done >= 2;
}

static void passes_report_and_cancel(void **state) {
    bench b = open_bench(state);
    uint8_t visits[3] = {0};
    int64_t done = 0;
    const talus_kernel *visit = named(b, "visit");
    const talus_argument array = RAW(visits);
    assert_ok(talus_launch_passes(b.context, visit, 1, (int64_t[]){3}, 1, &array, 5, NULL, NULL));
    assert_all(visits, 3, 15);
    assert_fails(talus_launch_passes(b.context, visit, 1, (int64_t[]){3}, 1, &array, 99, stop_from_two, &done),
                 TALUS_CANCELLED, "of 99 passes");
    assert_in_range(done, 2, 3);
    assert_all(visits, 3, (int)(15 + done * (done + 1) / 2));
    close_bench(b);
}

static void arguments_must_fit_the_signature(void **state) {
    bench b = open_bench(state);
    float x[4] = {0};
    const talus_argument one = talus_integer(1), array = RAW(x);
#define REFUSED(call, ...) assert_fails(call, TALUS_BAD_INPUT, "samples.kernels.c", __VA_ARGS__)
    REFUSED(RUN(b, "saxpy", (1), one, array), "kernel saxpy", "4 arguments (a, x, y, z)", "given 2");
    REFUSED(RUN(b, "saxpy", (1), array, array, array, array), "argument 1 (a)", "one float", "host array");
    REFUSED(RUN(b, "saxpy", (1), one, one, array, array), "argument 2 (x)", "array of float", "an integer");
    REFUSED(RUN(b, "saxpy", (1), one, array, talus_host(TALUS_F64, 2, x), array), "(y)", "f64");
    REFUSED(RUN(b, "saxpy", (1), one, array, talus_host(TALUS_RAW, 4, (char *)x + 1), array), "multiple of 4");
    REFUSED(RUN(b, "saxpy", (1), one, array, array, talus_whole(NULL)), "(z)", "NULL");
    REFUSED(RUN(b, "row_sums", (1), array, array, talus_number(1)), "(width)", "a real number");
    REFUSED(RUN(b, "row_sums", (1), array, array, talus_integer(1LL << 31)), "2147483648 does not fit in int");
    REFUSED(RUN(b, "mixed", (1), talus_struct(x, 4), one, array, one, array), "sample_settings has 16 bytes");
    REFUSED(RUN(b, "mixed", (1), talus_struct(x, 16), one, array, talus_integer(-1), array), "-1 does not fit");
    REFUSED(RUN(b, "mixed", (1), talus_struct(x, 16), one, talus_host(TALUS_I16, 40000, x), one, array), "64 KiB");
    REFUSED(RUN(b, "visit", (-1), array), "axis 0");
    REFUSED(RUN(b, "visit", (1, 1, 1, 1), array), "4 axes");
    REFUSED(RUN(b, "visit", (INT64_MAX, 2), array), "2^48");
    REFUSED(talus_program_find(b.program, "saxby", &(const talus_kernel *){0}), "did you mean \"saxpy\"");
    const talus_kernel *third = talus_program_kernel(b.program, 2);
    assert_string_equal(talus_kernel_get_signature(third)->name, "row_sums");
    assert_int_equal(talus_kernel_get_signature(third)->group_size, 64);
    assert_int_equal(talus_kernel_get_parameter(third, 1)->mark, TALUS_MARK_OUT);
    assert_int_equal(talus_kernel_get_parameter(third, 2)->type, TALUS_I32);
    assert_null(talus_kernel_get_parameter(third, 3));
    close_bench(b);
}

typedef struct worker {
    tl_thread thread;
    bench bench;
    const talus_kernel *visit;
    talus_status status;
    uint8_t visits[5000];
} worker;

static void visit_often(void *state) {
    worker *self = state;
    for (int i = 0; i < 20 && self->status == TALUS_OK; i++)
        self->status = TALUS_LAUNCH(self->bench.context, self->visit, (sizeof self->visits), RAW(self->visits));
}

/* Two threads share each device's kernel. */
static void devices_run_from_several_threads(void **state) {
    (void)open_or_skip(*state);
    worker *workers = calloc(4, sizeof *workers);
    for (int i = 0; i < 4; i++) {
        workers[i].bench = open_with((talus_context_options){.device = i % 2 ? *state : "cpu", .threads = 2});
        workers[i].visit = named(workers[i % 2].bench, "visit");
    }
    assert_fails(TALUS_LAUNCH(workers[0].bench.context, workers[1].visit, (1), RAW(workers->visits)), TALUS_BAD_INPUT,
                 "was built for");
    for (int i = 0; i < 4; i++)
        assert_ok(tl_thread_start(&workers[i].thread, visit_often, &workers[i]));
    for (int i = 0; i < 4; i++)
        tl_thread_join(&workers[i].thread);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(workers[i].status, TALUS_OK);
        assert_all(workers[i].visits, sizeof workers[i].visits, 20);
        close_bench(workers[i].bench);
    }
    free(workers);
}

static void sound_kernels_pass_the_check(void **state) {
    assert_int_equal(setenv("TALUS_CHECK", "1", 1), 0);
    groups_work_together(state);
    atomics_lose_nothing(state);
    structs_tables_and_random_numbers(state);
    printed_lines_appear(state);
    buffers_sequences_and_events(state);
}

static int stop_checking(UNUSED void **state) {
    return unsetenv("TALUS_CHECK");
}

static void compiles_for_cuda(UNUSED void **state) {
    tl_device *compiler;
    bench b;
    if (tl_device_open_cuda_compiler(90, &compiler) != TALUS_OK && !is_required("nvrtc"))
        skip();
    assert_ok(tl_context_on(compiler, NULL, 0, &b.context));
    assert_ok(talus_program_open(b.context, &samples, &b.program));
    close_bench(b);
}

/* An argument such as "*cuda" chooses among the tests. */
int main(int count, char **arguments) {
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(each_point_runs_once),
        ON_EACH_DEVICE(groups_work_together),
        ON_EACH_DEVICE(atomics_lose_nothing),
        ON_EACH_DEVICE(structs_tables_and_random_numbers),
        ON_EACH_DEVICE(printed_lines_appear),
        ON_EACH_DEVICE(host_arrays_are_copied_by_their_marks),
        ON_EACH_DEVICE(buffers_sequences_and_events),
        ON_EACH_DEVICE(launches_see_those_before_them),
        ON_EACH_DEVICE(passes_report_and_cancel),
        ON_DEVICE(memory_and_streams_may_be_the_callers, "cpu"),
        ON_DEVICE(memory_and_streams_may_be_the_callers, "cuda"),
        ON_DEVICE(arguments_must_fit_the_signature, "cpu"),
        ON_DEVICE(devices_run_from_several_threads, "opencl"),
        ON_DEVICE(devices_run_from_several_threads, "cuda"),
        {"sound_kernels_pass_the_check on cpu", sound_kernels_pass_the_check, NULL, stop_checking, "cpu"},
        {"sound_kernels_pass_the_check on cuda", sound_kernels_pass_the_check, NULL, stop_checking, "cuda"},
        cmocka_unit_test(compiles_for_cuda),
        ON_EACH_DEVICE(a_buffer_may_pass_two_to_the_31),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
