/* The solvers through their public calls, on each device. Residuals are computed again here, from the triplets. */
#include "core/numbers.h"
#include "kernel/compute.h"
#include "sparse/matrix.h"
#include "support/check.h"
#include "support/devices.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 24, CELLS = SIDE * SIDE, MOST_ROWS = 3 * CELLS, MOST_TERMS = 40 * MOST_ROWS };

typedef struct problem {
    int32_t rows[MOST_TERMS], columns[MOST_TERMS];
    double values[MOST_TERMS], coordinates[2 * CELLS], b[MOST_ROWS], x[MOST_ROWS];
    int count, n;
    talus_matrix *matrix;
} problem;

typedef enum kind { DIFFUSION, NEGATED, CONVECTION, INDEFINITE, TRUSS, FLOATING } kind;

static uint32_t next_bits(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

static void add(problem *made, int row, int column, double value) {
    made->rows[made->count] = row;
    made->columns[made->count] = column;
    made->values[made->count++] = value;
}

static void add_link(problem *made, int i, int j, double weight, double flow) {
    add(made, i, i, weight);
    add(made, j, j, weight + flow);
    add(made, i, j, -weight);
    add(made, j, i, -weight - flow);
}

static void add_bar(problem *made, int from, int across, int up) {
    const int to = from + across + up * SIDE, direction[] = {across, up};
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            add(made, 2 * (i < 2 ? from : to) + i % 2, 2 * (j < 2 ? from : to) + j % 2,
                (i / 2 == j / 2 ? 1 : -1) * direction[i % 2] * direction[j % 2]);
}

static void add_cell(problem *made, kind which, int across, int up, double weight) {
    int cell = up * SIDE + across;
    for (int axis = 0; axis < 2; axis++) {
        made->coordinates[2 * cell + axis] = 1e4 + (axis ? up : across);
        if ((axis ? up : across) + 1 < SIDE && which == TRUSS)
            add_bar(made, cell, !axis, axis);
        else if ((axis ? up : across) + 1 < SIDE)
            add_link(made, cell, cell + (axis ? SIDE : 1), weight, which == CONVECTION);
        if (across == 0 && which != FLOATING)
            add(made, which == TRUSS ? 2 * cell + axis : cell, which == TRUSS ? 2 * cell + axis : cell, weight);
    }
    if (which == TRUSS && across + 1 < SIDE && up + 1 < SIDE)
        add_bar(made, cell, 1, 1);
    if (which == INDEFINITE)
        add(made, cell, cell, cell % 7 ? 1 : -30);
}

static problem *make(kind which) {
    problem *made = calloc(1, sizeof *made);
    assert_non_null(made);
    uint64_t state = 1;
    for (int cell = 0; cell < CELLS; cell++)
        add_cell(made, which, cell % SIDE, cell / SIDE, (which == NEGATED ? -1e40 : 1) * (1 + next_bits(&state) % 4));
    made->n = which == TRUSS ? 2 * CELLS : CELLS;
    for (int i = 0; i < made->n; i++)
        made->b[i] = 1 + sin(i);
    assert_ok(talus_matrix_from_triplets(made->n, made->n, made->count, TALUS_I32, made->rows, made->columns,
                                         made->values, &made->matrix));
    return made;
}

static void discard(problem *made) {
    talus_matrix_destroy(made->matrix);
    free(made);
}

static int multiply(const double *x, double *y, void *user) {
    const problem *made = user;
    memset(y, 0, (size_t)made->n * sizeof *y);
    for (int i = 0; i < made->count; i++)
        y[made->rows[i]] += made->values[i] * x[made->columns[i]];
    return 0;
}

static double residual_of(problem *made) {
    double y[MOST_ROWS], left = 0, whole = 0;
    multiply(made->x, y, made);
    for (int i = 0; i < made->n; i++) {
        left = hypot(left, made->b[i] - y[i]);
        whole = hypot(whole, made->b[i]);
    }
    return left / whole;
}

static talus_status solve(problem *made, talus_solve_options options, talus_solve_result *result) {
    talus_linear_solver *solver;
    options.size = sizeof options;
    *result = (talus_solve_result){.size = sizeof *result};
    assert_ok(talus_linear_solver_create(made->matrix, &options, &solver));
    talus_status status = talus_linear_solve(solver, made->b, NULL, made->x, result);
    talus_linear_solver_destroy(solver);
    return status;
}

static talus_context *open_context(void **state) {
    talus_context *context;
    assert_ok(tl_context_on(open_if_quick(*state), NULL, 0, &context));
    return context;
}

/* The bounds on iterations are what tells a preconditioner that works from one that merely does no harm. */
static void each_method_converges(void **state) {
    static const struct {
        kind which;
        const char *method, *preconditioner, *precision;
        int most_iterations, block;
    } cases[] = {
        {DIFFUSION, "cg", "none", NULL, 220},
        {DIFFUSION, "cg", "jacobi", NULL, 180},
        {DIFFUSION, "cg", "ilu0", NULL, 60},
        {DIFFUSION, NULL, NULL, NULL, 14},
        {DIFFUSION, "cg", "multigrid", "f64", 14},
        {DIFFUSION, "cg", "multigrid", "f32", 22},
        {DIFFUSION, "minres", "multigrid", NULL, 14},
        {DIFFUSION, "cg", "multigrid", NULL, 30, 3},
        {NEGATED, NULL, NULL, NULL, 14},
        {NEGATED, "minres", "ilu0", "f32", 150},
        {CONVECTION, "bicgstab", "none", NULL, 130},
        {CONVECTION, NULL, NULL, NULL, 30},
        {CONVECTION, "gmres", "ilu0", NULL, 45},
        {CONVECTION, "gmres", "jacobi", NULL, 600},
        {CONVECTION, "gmres", "multigrid", NULL, 25},
        {INDEFINITE, "minres", "none", NULL, 130},
        {INDEFINITE, NULL, NULL, NULL, 80},
        {TRUSS, NULL, NULL, NULL, 30},
        {TRUSS, NULL, NULL, "f64", 30},
    };
    talus_context *context = open_context(state);
    for (int i = 0; i < TL_LENGTH(cases); i++) {
        problem *made = make(cases[i].which);
        talus_solve_result result;
        assert_ok(solve(made,
                        (talus_solve_options){.context = context,
                                              .method = cases[i].method,
                                              .preconditioner = cases[i].preconditioner,
                                              .precision = cases[i].precision,
                                              .block = cases[i].block,
                                              .coordinates = cases[i].which == TRUSS ? made->coordinates : NULL,
                                              .dimensions = 2},
                        &result));
        if (result.iterations > cases[i].most_iterations || strcmp(result.method, "direct") == 0)
            fail_msg("case %d: %lld iterations of %s", i, (long long)result.iterations, result.method);
        assert_true(result.converged && result.residual <= 1e-8);
        assert_near(residual_of(made), result.residual, 1e-10);
        discard(made);
    }
    talus_context_destroy(context);
}

static void the_set_up_is_reused_and_results_repeat(void **state) {
    talus_solve_options options = {sizeof options, .context = open_context(state)};
    problem *made = make(DIFFUSION);
    talus_solve_result result;
    assert_ok(solve(made, options, &result));
    talus_linear_solver *solver;
    assert_ok(talus_linear_solver_create(made->matrix, &options, &solver));
    static const double factors[] = {0, 0x1p-600, 0x1p600, 1};
    for (int k = 0; k < TL_LENGTH(factors); k++) {
        double x[CELLS];
        for (int i = 0; i < CELLS; i++)
            x[i] = factors[k] * made->b[i];
        assert_ok(talus_linear_solve(solver, x, NULL, x, &result));
        assert_int_equal(result.setup_seconds > 0, k < 2);
        for (int i = 0; i < CELLS; i++)
            assert_true(x[i] == factors[k] * made->x[i]);
    }
    assert_ok(talus_linear_solve(solver, made->b, made->x, made->x, &result));
    assert_int_equal(result.iterations, 0);
    talus_linear_solver_destroy(solver);
    talus_context_destroy(options.context);
    discard(made);
}

static int keep_least(UNUSED int64_t iteration, double residual, void *least) {
    *(double *)least = fmin(*(double *)least, residual);
    return 0;
}

static int stop_at_third(int64_t iteration, UNUSED double residual, UNUSED void *user) {
    return iteration == 3;
}

static void the_best_x_comes_back(void **state) {
    talus_context *context = open_context(state);
    problem *made = make(DIFFUSION);
    talus_solve_result result;
    static const char *const methods[] = {"cg", "bicgstab", "gmres", "minres"};
    for (int i = 0; i < 24; i++) {
        double least = 1;
        talus_solve_options options = {.context = context,
                                       .method = methods[i % 4],
                                       .preconditioner = "jacobi",
                                       .max_iterations = 1 + 2 * i,
                                       .on_iteration = keep_least,
                                       .user = &least};
        assert_fails(solve(made, options, &result), TALUS_NOT_CONVERGED, "reached its iteration limit");
        assert_int_equal(result.iterations, options.max_iterations);
        assert_near(result.residual, residual_of(made), 1e-10);
        assert_near(result.residual, least, 1e-8);
    }
    assert_fails(solve(made, (talus_solve_options){.context = context, .on_iteration = stop_at_third}, &result),
                 TALUS_CANCELLED, "interrupted");
    assert_true(residual_of(made) < 0.5);
    discard(made);
    made = make(FLOATING);
    assert_fails(solve(made, (talus_solve_options){.context = context}, &result), TALUS_SINGULAR, "is singular");
    assert_true(!result.converged && residual_of(made) <= 1);
    discard(made);
    talus_context_destroy(context);
}

static const char line_source[] =
    "TALUS_ITEM_KERNEL(line, (TALUS_IN(double, x), TALUS_OUT(double, y), TALUS_VAL(double, middle))) {\n"
    "    const int64_t i = talus_id(0);\n"
    "    y[i] = middle * x[i] - (i > 0 ? x[i - 1] : 0) - (i + 1 < talus_size(0) ? x[i + 1] : 0);\n"
    "}\n";

static int launch_line(talus_context *context, const talus_buffer *x, talus_buffer *y, void *kernel) {
    return TALUS_LAUNCH(context, kernel, (SIDE), talus_whole(x), talus_whole(y), talus_number(2)) != TALUS_OK;
}

static talus_status solve_operator(talus_context *context, talus_operator op, const double *b, double *x) {
    talus_linear_solver *solver;
    op.size = sizeof op;
    assert_ok(talus_linear_solver_from_operator(
        &op, &(talus_solve_options){sizeof(talus_solve_options), .context = context}, &solver));
    talus_status status = talus_linear_solve(solver, b, NULL, x, NULL);
    talus_linear_solver_destroy(solver);
    return status;
}

static void operators_stand_for_matrices(void **state) {
    talus_context *context = open_context(state);
    for (kind which = CONVECTION; which <= FLOATING; which++) {
        problem *made = make(which);
        double diagonal[MOST_ROWS] = {0};
        for (int i = 0; i < made->count; i++)
            diagonal[made->rows[i]] += made->rows[i] == made->columns[i] ? made->values[i] : 0;
        talus_operator op = {0, made->n, multiply, made, which != CONVECTION, which == TRUSS ? NULL : diagonal};
        assert_int_equal(solve_operator(context, op, made->b, made->x), which == FLOATING ? TALUS_SINGULAR : TALUS_OK);
        assert_true(which == FLOATING || residual_of(made) < 1.01e-8);
        discard(made);
    }
    talus_program *program;
    const talus_kernel *line;
    assert_ok(talus_program_compile(context, line_source, NULL, &program));
    assert_ok(talus_program_find(program, "line", &line));
    const talus_argument middle = talus_number(2);
    const talus_operator forms[] = {{.rows = SIDE, .kernel = line, .arguments = &middle, .argument_count = 1},
                                    {.rows = SIDE, .apply_on_device = launch_line, .user = (void *)line}};
    for (int form = 0; form < TL_LENGTH(forms); form++) {
        double x[SIDE];
        for (int i = 0; i < SIDE; i++)
            x[i] = 2;
        assert_ok(solve_operator(context, forms[form], x, x));
        for (int i = 0; i < SIDE; i++)
            assert_near(x[i], (i + 1) * (SIDE - i), 1e-5);
    }
    talus_program_destroy(program);
    talus_context_destroy(context);
}

static void arrays_are_checked_and_put_in_order(UNUSED void **state) {
    talus_matrix *matrix;
    const double values[] = {1, 2, 4, 0};
    assert_ok(talus_matrix_from_csr(2, 3, TALUS_I64, (int64_t[]){0, 3, 4}, (int64_t[]){2, 0, 2, 1}, values, &matrix));
    talus_matrix_info info = {sizeof info};
    assert_ok(talus_matrix_get_info(matrix, &info));
    assert_memory_equal(info.row_starts, ((int32_t[]){0, 2, 3}), 3 * sizeof(int32_t));
    assert_memory_equal(info.column_indices, ((int32_t[]){0, 2, 1}), 3 * sizeof(int32_t));
    assert_memory_equal(info.values, ((double[]){2, 5, 0}), 3 * sizeof(double));
    talus_linear_solver *solver;
    assert_fails(talus_linear_solver_create(matrix, NULL, &solver), TALUS_BAD_INPUT, "is 2x3");
    talus_matrix_destroy(matrix);
    assert_fails(talus_matrix_from_csr(2, 2, TALUS_I32, (int32_t[]){0, 2, 1}, (int32_t[]){0, 1}, values, &matrix),
                 TALUS_BAD_INPUT, "row_starts[2] is 1");
    assert_fails(
        talus_matrix_from_triplets(2, 2, 1, TALUS_I64, (int64_t[]){1}, (int64_t[]){1LL << 32}, values, &matrix),
        TALUS_BAD_INPUT, "column_indices[0] is 4294967296");
    assert_fails(talus_linear_solver_from_operator(&(talus_operator){sizeof(talus_operator), 2}, NULL, &solver),
                 TALUS_BAD_INPUT, "exactly one");
}

/* One row, in falling order, and longer than the reader's window. */
static void numbers_are_rounded_as_by_strtod(UNUSED void **state) {
    enum { COUNT = 30000 };
    static double expected[COUNT];
    tl_text text = {0};
    tl_text_printf(&text, "%%%%MatrixMarket matrix coordinate real general\r\n1 %d %d\r\n", COUNT, COUNT);
    uint64_t seed = 2;
    for (int i = COUNT - 1; i >= 0; i--) {
        char number[64];
        double value = ldexp(next_bits(&seed) + 0x1p-32 * next_bits(&seed), (int)(next_bits(&seed) % 2080) - 1100);
        if (i % 3 == 0) /* halfway between two doubles, or just beside that */
            snprintf(number, sizeof number, "%llu", (1ULL << 62) + 1024ULL * next_bits(&seed) + 511 + i % 9 / 3);
        else
            snprintf(number, sizeof number, "%.*e", 14 + i % 8, i % 3 == 1 ? value : -frexp(value, &(int){0}));
        expected[i] = strtod(number, NULL);
        tl_text_printf(&text, "1 %d %s\r\n", i + 1, number);
    }
    talus_matrix *matrix;
    assert_ok(tl_matrix_parse("a.mtx", &(tl_bytes){text.data, text.length}, &matrix));
    assert_memory_equal(matrix->values, expected, sizeof expected);
    talus_matrix_destroy(matrix);
    tl_text_printf(&text, "1 1 1\r\n");
    assert_fails(tl_matrix_parse("a.mtx", &(tl_bytes){text.data, text.length}, &matrix), TALUS_BAD_INPUT, "line 30003");
    tl_text_release(&text);
}

static void the_kernels_compile_for_cuda(UNUSED void **state) {
    extern const talus_kernel_file tl_sparse_vectors_f64, tl_sparse_product, tl_sparse_ilu_f64, tl_multigrid_levels,
        tl_multigrid_aggregate, tl_multigrid_algebra;
    const talus_kernel_file *files[] = {&tl_sparse_vectors_f64, &tl_sparse_product,      &tl_sparse_ilu_f64,
                                        &tl_multigrid_levels,   &tl_multigrid_aggregate, &tl_multigrid_algebra};
    tl_device *device;
    if (tl_device_open_cuda_compiler(90, &device) != TALUS_OK && !is_required("nvrtc")) {
        print_message("skipped: %s\n", talus_error());
        skip();
    }
    talus_context *context;
    assert_ok(tl_context_on(device, NULL, 0, &context));
    for (int i = 0; i < TL_LENGTH(files); i++) {
        static const char *const names[] = {"combine", "multiply", "sweep", "eliminate", "decide", "find_values"};
        const talus_kernel *kernel;
        assert_ok(tl_context_kernel(context, files[i], names[i], &kernel));
    }
    talus_context_destroy(context);
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(each_method_converges),
        ON_EACH_DEVICE(the_set_up_is_reused_and_results_repeat),
        ON_EACH_DEVICE(the_best_x_comes_back),
        ON_EACH_DEVICE(operators_stand_for_matrices),
        cmocka_unit_test(arrays_are_checked_and_put_in_order),
        cmocka_unit_test(numbers_are_rounded_as_by_strtod),
        cmocka_unit_test(the_kernels_compile_for_cuda),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
