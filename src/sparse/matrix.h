/* Sparse matrices on the host: making, reading and examining them. */
#pragma once

#include "core/os/file.h"

#include <talus/talus.h>

/* The second leaves kernels room to count a little past the end in 32 bits. */
enum { TL_MOST_ROWS = 1 << 30, TL_MOST_ENTRIES = INT32_MAX - UINT16_MAX };

/* CSR, with each row sorted and free of duplicates. It owns its arrays. */
struct talus_matrix {
    int64_t rows, columns;
    int32_t *starts, *indices;
    double *values;
    char *name; /* of its file, or NULL */
};

typedef struct tl_triplet {
    int32_t row, column;
    double value;
} tl_triplet;

typedef struct tl_triplets {
    int64_t rows, columns, count;
    tl_triplet *items; /* a block of the holder's */
    int mirror;        /* if not 0, an item off the diagonal stands also for its image, times this */
} tl_triplets;

/* matrix.c. `name` begins the message. */
talus_status tl_matrix_check_size(const char *name, int64_t rows, int64_t columns, int64_t entries);
talus_status tl_matrix_assemble(const char *name, const tl_triplets *triplets, talus_matrix **matrix);

static inline int64_t tl_matrix_entries(const talus_matrix *matrix) {
    return matrix->starts[matrix->rows];
}

/* Roughly, and at least 1. */
static inline int64_t tl_matrix_row_length(const talus_matrix *matrix) {
    return 1 + tl_matrix_entries(matrix) / (matrix->rows + 1);
}

static inline const char *tl_matrix_name(const talus_matrix *matrix) {
    return matrix->name ? matrix->name : "the matrix";
}

/* matrix_market.c. Reads the file `name`, or `memory` if that is not NULL. */
talus_status tl_matrix_parse(const char *name, const tl_bytes *memory, talus_matrix **matrix);
/* Whether `path` is a regular file of Matrix Market's sparse form. */
bool tl_matrix_is_in_file(const char *path);

/* traits.c */

/* Assembly in another order changes an entry by a few roundings of its row's largest terms. */
#define TL_ASYMMETRY_ALLOWED 1e-13

/* What the choice of a method rests on. Rows and entries are given by index, or are -1 if there is none such. */
typedef struct tl_matrix_traits {
    bool is_symmetric;                             /* to rounding */
    int64_t positive, negative;                    /* of the diagonal's entries */
    double coupling;                               /* the most of a row's other magnitudes over its diagonal's */
    double least, most;                            /* of the finite entries */
    double least_diagonal, most_diagonal;          /* of its magnitudes that are not zero */
    int64_t longest_row, not_finite;               /* counts */
    int64_t first_not_finite_row, first_empty_row; /* a row of stored zeros is empty too */
} tl_matrix_traits;

/* Symmetry is most of the cost, and is taken as false unless `with_symmetry`. */
tl_matrix_traits tl_matrix_examine(const talus_matrix *matrix, bool with_symmetry);
/* The place of an entry among the values, or -1. */
int64_t tl_matrix_find(const talus_matrix *matrix, int64_t row, int64_t column);
/* The norm of |A| |x|, which sets the size of the rounding errors in A x. */
double tl_matrix_terms(const talus_matrix *matrix, const double *x);
/* Whether A x is no more than the rounding errors of computing it, for an x that is not zero. */
bool tl_matrix_annuls(const talus_matrix *matrix, const double *x);
