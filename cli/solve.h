/* What talus solve and talus bench solve share. */
#pragma once

#include "cli.h"

#define CLI_SOLVE_FLAGS                                                                                                \
    {"--tol", CLI_POSITIVE, "T", "solve: the true residual to reach, relative to B (default: 1e-8)"},                  \
        {"--method", CLI_TEXT, "M", "solve: cg, bicgstab, gmres, minres or direct (default: from the matrix)",         \
         "auto|cg|bicgstab|gmres|minres|direct"},                                                                      \
        {"--precond", CLI_TEXT, "P", "solve: none, jacobi, ilu0 or multigrid (default: from the matrix)",              \
         "auto|none|jacobi|ilu0|multigrid"},                                                                           \
        {"--precision", CLI_TEXT, "P", "solve: mixed (default), f64 or f32; the result is in f64 with each",           \
         "mixed|f64|f32"},                                                                                             \
        {"--block", CLI_COUNT, "N", "solve: unknowns at each node, for multigrid (default: as --coords, else 1)"}, {   \
        "--coords", CLI_PATHS, "F", "solve: the nodes' coordinates, a row for each, which give the rigid-body modes"   \
    }

typedef struct cli_system {
    talus_matrix *matrix;
    talus_array *coordinates;
    talus_solve_options options;
} cli_system;

/* For a system that has its matrix: fills in the rest from the flags. Release it whatever the status. */
talus_status cli_read_solve_options(const cli_args *args, cli_system *system);
void cli_release_system(cli_system *system);
