/* The built-in algorithms on large buffers, beside the device's own copy. */
#include "peers.h"
#include "timing.h"

#include <string.h>

typedef struct arrays {
    talus_context *context;
    int64_t count, pairs;
    talus_buffer *x, *y, *counts, *unsorted, *keys, *values;
    talus_program *program;
} arrays;

/* Maps of the form a x + b, applied in turn. */
static const char own_operator[] =
    "#include <talus/kernel.h>\n#include <talus/kernel/operator.h>\n"
    "typedef struct line { float a, b; } line;\n"
    "TALUS_HELPER line unchanged(void) { line f = {1, 0}; return f; }\n"
    "TALUS_HELPER line then(line f, line g) { line h = {g.a * f.a, g.a * f.b + g.b}; return h; }\n"
    "TALUS_OPERATOR(compose, line, unchanged(), then);\n";

static void copy(void *state) {
    const arrays *on = state;
    check(talus_buffer_copy(on->context, on->y, 0, on->x, 0, on->count));
}

static void sum(void *state) {
    const arrays *on = state;
    check(talus_reduce(on->context, NULL, "sum", on->count, talus_whole(on->x), talus_whole(on->y)));
}

static void maximum(void *state) {
    const arrays *on = state;
    check(talus_reduce(on->context, NULL, "max", on->count, talus_whole(on->x), talus_whole(on->y)));
}

static void scan(void *state) {
    const arrays *on = state;
    check(talus_scan(on->context, NULL, "sum", on->count, talus_whole(on->x), talus_whole(on->y)));
}

static void histogram(void *state) {
    const arrays *on = state;
    check(talus_histogram(on->context, on->count, talus_whole(on->x), 256, -1, 1, talus_whole(on->counts)));
}

static void sort(void *state) {
    const arrays *on = state;
    talus_argument values = talus_whole(on->values);
    check(talus_buffer_copy(on->context, on->keys, 0, on->unsorted, 0, on->pairs));
    check(talus_sort(on->context, on->pairs, talus_whole(on->keys),
                     &(talus_sort_options){sizeof(talus_sort_options), &values}));
}

static void compose(void *state) {
    const arrays *on = state;
    check(talus_reduce(on->context, on->program, "compose", on->count / 2, talus_whole(on->x), talus_whole(on->y)));
}

void time_algorithms(talus_context *context) {
    int64_t count = strcmp(peer_device, "cpu") == 0 ? 1 << 25 : 1 << 28, pairs = count / 8;
    arrays on = {context,
                 count,
                 pairs,
                 random_buffer(context, TALUS_F32, count, -1, 1, 0),
                 random_buffer(context, TALUS_F32, count, -1, 1, 0),
                 .unsorted = random_buffer(context, TALUS_U32, pairs, 0, 0, 255),
                 .keys = random_buffer(context, TALUS_U32, pairs, 0, 0, 255),
                 .values = random_buffer(context, TALUS_U32, pairs, 0, 0, 255)};
    check(talus_buffer_create(context, TALUS_I64, 256, &on.counts));
    check(talus_program_compile(context, own_operator, NULL, &on.program));
    const struct {
        const char *name;
        void (*run)(void *state);
        int64_t count, bytes; /* elements; what each must have read and written */
    } rows[] = {{"Copy", copy, count, 8},
                {"Sum", sum, count, 4},
                {"Maximum", maximum, count, 4},
                {"Reduce by a struct's operator", compose, count / 2, 8},
                {"Scan", scan, count, 8},
                {"Histogram, 256 bins", histogram, count, 4},
                {"Sort u32 with u32 values", sort, pairs, 16}};
    enum { ROWS = sizeof rows / sizeof *rows };
    contender contenders[ROWS];
    for (int i = 0; i < ROWS; i++)
        contenders[i] = (contender){context, rows[i].run, &on};
    race(contenders, ROWS);
    printf("\n| Job | Elements | ms | GB/s | Of the copy's |\n|---|---|---|---|---|\n");
    for (int i = 0; i < ROWS; i++) {
        double rate = (double)(rows[i].count * rows[i].bytes) / contenders[i].seconds;
        printf("| %s | %lld | %.4g | %.4g | %.0f%% |\n", rows[i].name, (long long)rows[i].count,
               1e3 * contenders[i].seconds, rate / 1e9, 100 * rate * contenders[0].seconds / (8 * (double)count));
    }
    talus_buffer *all[] = {on.x, on.y, on.counts, on.unsorted, on.keys, on.values};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        talus_buffer_destroy(all[i]);
    talus_program_destroy(on.program);
}
