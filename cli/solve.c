/* talus solve */
#include "solve.h"

#include "job.h"
#include "values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_SHOWN = 10 };

static const cli_flag flags[] = {
    {"--out", CLI_PATHS, "X", "write the solution as an array, such as x.npy, x.csv or x.mtx"},
    {"--x0", CLI_PATHS, "X", "the first guess (default: zeros)"},
    {"--max-iterations", CLI_COUNT, "N", "stop there with the best x, and try no other method"},
    {"--restart", CLI_COUNT, "N", "the iterations after which gmres starts again (default: 50)"},
    CLI_SOLVE_FLAGS,
    {0},
};

static talus_matrix_info matrix_info(const talus_matrix *matrix) {
    talus_matrix_info info = {.size = sizeof info};
    talus_matrix_get_info(matrix, &info);
    return info;
}

static talus_status read_coordinates(const char *path, cli_system *system) {
    CLI_TRY(talus_vectors_read(path, &system->coordinates));
    talus_array_info info = cli_array_info(system->coordinates);
    if (info.rank != 2 || info.shape[1] < 2 || info.shape[1] > 3)
        return cli_fail(TALUS_BAD_INPUT,
                        "%s: is no table of coordinates; give a row for each node, with 2 or 3 columns", path);
    talus_solve_options *options = &system->options;
    int64_t rows = matrix_info(system->matrix).rows, nodes = info.shape[0];
    if (!options->block && nodes && rows % nodes == 0)
        options->block = rows / nodes;
    if (nodes * options->block != rows)
        return cli_fail(TALUS_BAD_INPUT,
                        "%s: has %lld nodes, which does not fit the matrix's %lld rows; give a row for each block of "
                        "unknowns",
                        path, (long long)nodes, (long long)rows);
    options->coordinates = info.values;
    options->dimensions = info.shape[1];
    return TALUS_OK;
}

talus_status cli_read_solve_options(const cli_args *args, cli_system *system) {
    const char *dtype = cli_text(args, "--dtype");
    if (dtype && strcmp(dtype, "f32") != 0 && strcmp(dtype, "f64") != 0)
        return cli_fail(TALUS_BAD_INPUT, "solve works in f64 or f32, not \"%s\"; leave out --dtype", dtype);
    system->options = (talus_solve_options){
        .size = sizeof system->options,
        .device = cli_text(args, "--device"),
        .threads = cli_integer(args, "--threads"),
        .method = cli_text(args, "--method"),
        .preconditioner = cli_text(args, "--precond"),
        .precision = cli_has(args, "--precision") ? cli_text(args, "--precision") : dtype,
        .tolerance = cli_number(args, "--tol"),
        .max_iterations = cli_integer(args, "--max-iterations"),
        .restart = cli_integer(args, "--restart"),
        .block = cli_integer(args, "--block"),
        .on_notice = cli_notice,
        .user = (void *)args,
    };
    return cli_has(args, "--coords") ? read_coordinates(cli_text(args, "--coords"), system) : TALUS_OK;
}

void cli_release_system(cli_system *system) {
    talus_matrix_destroy(system->matrix);
    talus_array_destroy(system->coordinates);
}

typedef struct solving {
    const cli_args *args;
    cli_system system;
    talus_linear_solver *solver;
    talus_array *b, *start;
    int64_t rows, columns;
    double *x, *column_b, *column_x; /* the first is [rows, columns], and holds the others */
    talus_solve_result total;
    time_t started, last_shown;
} solving;

static void notice(const char *message, void *user) {
    cli_note(((solving *)user)->args, "%s", message);
}

static int show_iteration(int64_t iteration, double residual, void *user) {
    solving *job = user;
    time_t now = time(NULL);
    bool is_terminal = now > job->last_shown && cli_terminal_width() > 0;
    if (!job->args->quiet && now > job->last_shown + (is_terminal ? 0 : 2 + (now - job->started) / 5)) {
        char line[64];
        snprintf(line, sizeof line, "iteration %lld  residual %.2e", (long long)iteration, residual);
        if (is_terminal)
            cli_status_line(line);
        else
            cli_note(job->args, "%s", line);
        job->last_shown = now;
    }
    return cli_interrupted();
}

/* One vector may also be written as a row. */
static talus_status read_vectors(const char *path, int64_t rows, talus_array **array, int64_t *columns) {
    CLI_TRY(talus_vectors_read(path, array));
    talus_array_info info = cli_array_info(*array);
    bool is_row = info.rank == 2 && info.shape[0] == 1 && info.shape[1] == rows;
    int64_t own_rows = is_row ? rows : info.rank ? info.shape[0] : 1;
    if (info.rank > 2)
        return cli_fail(TALUS_BAD_INPUT, "%s: has %d axes; give a vector, or a column for each", path, info.rank);
    if (own_rows != rows)
        return cli_fail(TALUS_BAD_INPUT, "%s: has %lld rows, but the matrix has %lld; give a row for each equation",
                        path, (long long)own_rows, (long long)rows);
    *columns = info.rank == 2 && !is_row ? info.shape[1] : 1;
    return *columns ? TALUS_OK : cli_fail(TALUS_BAD_INPUT, "%s: has no columns; give at least one", path);
}

static talus_status check_out(const cli_args *args) {
    const char *out = cli_text(args, "--out");
    for (int i = 0; out && i < args->operand_count; i++)
        if (cli_same_file(out, args->operands[i]))
            return cli_fail(TALUS_BAD_INPUT, "--out %s would replace an input; give another name", out);
    if (out && cli_flag_names_file(args, "--coords", out))
        return cli_fail(TALUS_BAD_INPUT, "--out %s would replace the coordinates; give another name", out);
    return out ? talus_array_check_writable(out) : TALUS_OK;
}

static talus_status prepare(solving *job) {
    const cli_args *args = job->args;
    CLI_TRY(check_out(args));
    CLI_TRY(talus_matrix_read(args->operands[0], &job->system.matrix));
    CLI_TRY(cli_read_solve_options(args, &job->system));
    job->rows = matrix_info(job->system.matrix).rows;
    int64_t guesses = job->columns = 1;
    if (args->operand_count > 1)
        CLI_TRY(read_vectors(args->operands[1], job->rows, &job->b, &job->columns));
    if (cli_has(args, "--x0"))
        CLI_TRY(read_vectors(cli_text(args, "--x0"), job->rows, &job->start, &guesses));
    if (job->start && guesses != job->columns)
        return cli_fail(TALUS_BAD_INPUT, "%s: has %lld columns, but B has %lld; give a first guess for each",
                        cli_text(args, "--x0"), (long long)guesses, (long long)job->columns);
    if (!(job->x = calloc((size_t)(job->rows * (job->columns + 2) + 1), sizeof *job->x)))
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    job->column_b = job->x + job->rows * job->columns;
    job->column_x = job->column_b + job->rows;
    job->system.options.on_iteration = show_iteration;
    job->system.options.on_notice = notice;
    job->system.options.user = job;
    return talus_linear_solver_create(job->system.matrix, &job->system.options, &job->solver);
}

static bool leaves_x(talus_status status) {
    return status == TALUS_OK || status == TALUS_NOT_CONVERGED || status == TALUS_SINGULAR || status == TALUS_CANCELLED;
}

static talus_status solve_column(solving *job, int64_t column) {
    const double *b = job->b ? cli_array_info(job->b).values : NULL;
    const double *start = job->start ? cli_array_info(job->start).values : NULL;
    for (int64_t row = 0; row < job->rows; row++) {
        job->column_b[row] = b ? b[row * job->columns + column] : 1;
        job->column_x[row] = start ? start[row * job->columns + column] : 0;
    }
    talus_solve_result one = {.size = sizeof one}, before = job->total;
    talus_status status =
        talus_linear_solve(job->solver, job->column_b, start ? job->column_x : NULL, job->column_x, &one);
    for (int64_t row = 0; row < job->rows; row++)
        job->x[row * job->columns + column] = job->column_x[row];
    job->total = one;
    job->total.iterations += before.iterations;
    job->total.seconds += before.seconds;
    job->total.setup_seconds += before.setup_seconds;
    job->total.residual = fmax(one.residual, before.residual);
    if (status != TALUS_OK && job->columns > 1)
        cli_set_error("column %lld of B: %s", (long long)column + 1, talus_error());
    else if (status != TALUS_OK)
        cli_set_error("%s", talus_error());
    return status;
}

/* A column that falls short does not keep the others from their turn. */
static talus_status solve_columns(solving *job) {
    talus_status worst = TALUS_OK;
    for (int64_t column = 0; column < job->columns && worst != TALUS_CANCELLED && leaves_x(worst); column++) {
        talus_status status = solve_column(job, column);
        worst = status == TALUS_OK ? worst : status;
    }
    return worst;
}

static talus_status give_x(const solving *job, json_t *result) {
    const char *out = cli_text(job->args, "--out");
    int32_t rank = job->b && cli_array_info(job->b).rank == 2 && cli_array_info(job->b).shape[0] == job->rows ? 2 : 1;
    talus_array *x;
    CLI_TRY(talus_array_wrap(job->x, TALUS_F64, rank, (int64_t[]){job->rows, job->columns}, &x));
    talus_array_info info = cli_array_info(x);
    talus_status status = out ? talus_array_write(x, out) : TALUS_OK;
    if (!out && job->args->json)
        json_object_set_new(result, "x", cli_json_array(&info));
    talus_array_destroy(x);
    for (int64_t row = 0; !out && row < job->rows && row < MOST_SHOWN; row++)
        for (int64_t column = 0; column < job->columns; column++)
            cli_print(job->args, "%17.10g%s", job->x[row * job->columns + column],
                      column + 1 < job->columns ? "" : "\n");
    if (!out && job->rows > MOST_SHOWN)
        cli_print(job->args, "and %lld more rows, which --out would write\n", (long long)(job->rows - MOST_SHOWN));
    return status == TALUS_OK ? status : cli_fail(status, "%s", talus_error());
}

static void report(const solving *job, bool converged, json_t *result) {
    const talus_solve_result *total = &job->total;
    json_object_update_new(
        result, json_pack("{ss sb sI so so so ss ss}", "device", total->device, "converged", converged, "iterations",
                          (json_int_t)total->iterations, "residual", cli_json_number(total->residual), "seconds",
                          cli_json_number(total->seconds), "setup_s", cli_json_number(total->setup_seconds), "method",
                          total->method, "preconditioner", total->preconditioner));
    bool is_bare = strcmp(total->preconditioner, "none") == 0;
    cli_print(job->args, "%s: residual %.3g after %lld iterations (%s%s%s) in %.3g s on %s\n",
              converged ? "converged" : "not converged", total->residual, (long long)total->iterations, total->method,
              is_bare ? "" : " with ", is_bare ? "" : total->preconditioner, total->seconds, total->device);
}

static talus_status solve(solving *job, json_t *result) {
    CLI_TRY(prepare(job));
    cli_catch_signals();
    job->started = job->last_shown = time(NULL);
    talus_status status = solve_columns(job);
    if (!leaves_x(status))
        return status;
    talus_status given = give_x(job, result);
    report(job, status == TALUS_OK, result);
    return given != TALUS_OK ? given : status;
}

static talus_status run(const cli_args *args, json_t *result) {
    solving job = {args};
    talus_status status = solve(&job, result);
    talus_linear_solver_destroy(job.solver);
    cli_release_system(&job.system);
    talus_array_destroy(job.b);
    talus_array_destroy(job.start);
    free(job.x);
    return status;
}

const cli_command cli_solve = {
    .name = "solve",
    .operands = "A.mtx [B]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Solve a sparse linear system; B defaults to ones, and may have several columns",
    .example = "talus solve stiffness.mtx loads.npy --coords nodes.npy --out x.npy",
    .flags = flags,
    .run = run,
};
