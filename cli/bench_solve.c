/* talus bench solve */
#include "bench.h"
#include "solve.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_SIDE = 600, STENCIL = 7 };

static int32_t fill_poisson_row(int32_t side, int32_t row, int32_t *indices, double *values) {
    const int32_t strides[STENCIL] = {-side * side, -side, -1, 0, 1, side, side * side};
    int32_t count = 0;
    for (int i = 0; i < STENCIL; i++)
        if (!strides[i] || row / abs(strides[i]) % side != (strides[i] < 0 ? 0 : side - 1)) {
            indices[count] = row + strides[i];
            values[count++] = strides[i] ? -1 : STENCIL - 1;
        }
    return count;
}

/* The solver gets it as plain CSR, and knows nothing of the grid. */
static talus_status make_poisson(const char *operand, talus_matrix **matrix) {
    long side = strtol(operand, NULL, 10);
    if (side < 1 || side > LONGEST_SIDE)
        return cli_fail(TALUS_BAD_INPUT, "bench solve takes a side from 1 to %d, or a matrix's file, not \"%s\"",
                        LONGEST_SIDE, operand);
    int32_t rows = (int32_t)(side * side * side), *starts = calloc((size_t)rows + 1, sizeof *starts);
    int32_t *indices = calloc((size_t)rows, STENCIL * sizeof *indices);
    double *values = calloc((size_t)rows, STENCIL * sizeof *values);
    bool has_room = starts && indices && values;
    for (int32_t row = 0; has_room && row < rows; row++)
        starts[row + 1] =
            starts[row] + fill_poisson_row((int32_t)side, row, indices + starts[row], values + starts[row]);
    talus_status status = has_room ? talus_matrix_from_csr(rows, rows, TALUS_I32, starts, indices, values, matrix)
                                   : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory; use a shorter side");
    free(starts);
    free(indices);
    free(values);
    return status;
}

static void print_figures(const cli_args *args, json_t *result) {
    const char *step;
    json_t *seconds;
    json_object_foreach(json_object_get(result, "profile"), step, seconds) {
        cli_print(args, "%10.3f ms  %s\n", 1e3 * json_number_value(seconds), step);
    }
    cli_print(args, "%.0f rows on %s: %.4g s with set-up, and %.4g s once set up; peak %.3f GiB\n",
              cli_number_of(result, "rows"), cli_text_of(result, "device"), cli_number_of(result, "seconds"),
              cli_number_of(result, "solve_s"), cli_number_of(result, "peak_gib"));
    cli_print(args, "%.0f iterations of %.4g ms (%s with %s), to a residual of %.2g\n",
              cli_number_of(result, "iterations"), cli_number_of(result, "ms"), cli_text_of(result, "method"),
              cli_text_of(result, "preconditioner"), cli_number_of(result, "residual"));
    double product = cli_number_of(result, "product_gb_per_s"), copy = cli_number_of(result, "copy_gb_per_s");
    cli_print(args, "the product moves %.4g GB/s, %.0f%% of a copy's %.4g\n", product, 100 * product / copy, copy);
}

static talus_status bench(const cli_args *args, cli_system *system, json_t *result) {
    const char *operand = args->operands[1];
    bool is_side = operand[strspn(operand, "-0123456789")] == '\0';
    CLI_TRY(is_side ? make_poisson(operand, &system->matrix) : talus_matrix_read(operand, &system->matrix));
    CLI_TRY(cli_read_solve_options(args, system));
    char *figures;
    CLI_TRY(talus_bench_solve(system->matrix, &system->options, cli_has(args, "--profile"), &figures));
    json_object_update_new(result, json_loads(figures, 0, NULL));
    talus_free(figures);
    print_figures(args, result);
    return TALUS_OK;
}

talus_status cli_bench_solve(const cli_args *args, json_t *result) {
    cli_system system = {0};
    talus_status status = bench(args, &system, result);
    cli_release_system(&system);
    return status;
}
