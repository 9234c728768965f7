/* UMFPACK takes columns, so it is given the transpose and asked to solve with the transpose of that. */
#include "sparse/direct.h"

#include "core/on_demand.h"
#include "core/os/library.h"
#include "core/os/machine.h"

#include <stdlib.h>

/* From umfpack.h, whose 64-bit functions have been the same since version 5. */
enum { INFO_SIZE = 90, STRATEGY_USED = 18, SYMMETRIC_FACTOR_ENTRIES = 36, STRATEGY_SYMMETRIC = 3, TRANSPOSED = 1 };
enum { IS_SINGULAR = 1, HAS_NO_MEMORY = -1 };

typedef struct umfpack {
    int (*symbolic)(int64_t rows, int64_t columns, const int64_t *starts, const int64_t *indices, const double *values,
                    void **symbolic, const double *control, double *info);
    int (*numeric)(const int64_t *starts, const int64_t *indices, const double *values, void *symbolic, void **numeric,
                   const double *control, double *info);
    int (*solve)(int64_t system, const int64_t *starts, const int64_t *indices, const double *values, double *x,
                 const double *b, void *numeric, const double *control, double *info);
    void (*free_symbolic)(void **symbolic);
    void (*free_numeric)(void **numeric);
} umfpack;

struct tl_direct {
    umfpack api;
    const talus_matrix *matrix;
    int64_t *starts, *indices;
    void *symbolic, *numeric;
};

static bool bind(void *library, void *table) {
    umfpack *api = table;
    return tl_library_bind(library, "umfpack_dl_symbolic", &api->symbolic) &&
           tl_library_bind(library, "umfpack_dl_numeric", &api->numeric) &&
           tl_library_bind(library, "umfpack_dl_solve", &api->solve) &&
           tl_library_bind(library, "umfpack_dl_free_symbolic", &api->free_symbolic) &&
           tl_library_bind(library, "umfpack_dl_free_numeric", &api->free_numeric);
}

static const tl_on_demand wanted = {
    .variable = "TALUS_UMFPACK",
    .sonames = (const char *const[]){"libumfpack.so.6", "libumfpack.so.5", "libumfpack.so", NULL},
    .pattern = "lib/libumfpack.so*",
    .bind = bind,
    .remedy = "install SuiteSparse's: libumfpack5 or libumfpack6 with apt, or suitesparse with conda",
};

static talus_status check(int outcome) {
    if (outcome == IS_SINGULAR)
        return tl_fail(TALUS_SINGULAR, "its factorisation has a zero pivot");
    if (outcome == HAS_NO_MEMORY)
        return tl_fail(TALUS_OUT_OF_MEMORY, "the factors of a direct solve do not fit in memory");
    return outcome >= 0 ? TALUS_OK : tl_fail(TALUS_INTERNAL, "UMFPACK failed with status %d", outcome);
}

static int64_t *widen(const int32_t *narrow, int64_t count) {
    int64_t *wide = tl_block_allocate((size_t)count * sizeof *wide);
    for (int64_t i = 0; wide && i < count; i++)
        wide[i] = narrow[i];
    return wide;
}

static talus_status factorise(tl_direct *direct) {
    const talus_matrix *matrix = direct->matrix;
    TL_TRY(tl_on_demand_open(&wanted, "libumfpack", &direct->api));
    direct->starts = widen(matrix->starts, matrix->rows + 1);
    direct->indices = widen(matrix->indices, tl_matrix_entries(matrix));
    if (!direct->starts || !direct->indices)
        return tl_out_of_memory();
    double info[INFO_SIZE];
    TL_TRY(check(direct->api.symbolic(matrix->rows, matrix->rows, direct->starts, direct->indices, matrix->values,
                                      &direct->symbolic, NULL, info)));
    /* The system would kill the process rather than refuse the memory. Other strategies have no close estimate. */
    double needed = 1.5 * sizeof(double) * info[SYMMETRIC_FACTOR_ENTRIES];
    if (info[STRATEGY_USED] == STRATEGY_SYMMETRIC && needed > (double)tl_available_memory())
        return tl_fail(TALUS_OUT_OF_MEMORY, "the factors of a direct solve would need %s, which is not free",
                       tl_bytes_label(needed).text);
    return check(direct->api.numeric(direct->starts, direct->indices, matrix->values, direct->symbolic,
                                     &direct->numeric, NULL, info));
}

talus_status tl_direct_create(const talus_matrix *matrix, tl_direct **made) {
    tl_direct *direct = calloc(1, sizeof *direct);
    if (!direct)
        return tl_out_of_memory();
    direct->matrix = matrix;
    talus_status status = factorise(direct);
    if (status == TALUS_OK)
        *made = direct;
    else
        tl_direct_destroy(direct);
    return status;
}

talus_status tl_direct_solve(const tl_direct *direct, const double *b, double *x) {
    return check(direct->api.solve(TRANSPOSED, direct->starts, direct->indices, direct->matrix->values, x, b,
                                   direct->numeric, NULL, NULL));
}

void tl_direct_destroy(tl_direct *direct) {
    if (!direct)
        return;
    if (direct->numeric)
        direct->api.free_numeric(&direct->numeric);
    if (direct->symbolic)
        direct->api.free_symbolic(&direct->symbolic);
    tl_block_free(direct->starts);
    tl_block_free(direct->indices);
    free(direct);
}
