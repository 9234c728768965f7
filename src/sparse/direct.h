/* Direct solves on the host by SuiteSparse's UMFPACK, which is opened on demand. */
#pragma once

#include "sparse/matrix.h"

/* It borrows its matrix. */
typedef struct tl_direct tl_direct;

/* TALUS_BAD_INPUT if there is no library, TALUS_OUT_OF_MEMORY if the factors would not fit, or TALUS_SINGULAR. */
talus_status tl_direct_create(const talus_matrix *matrix, tl_direct **made);
talus_status tl_direct_solve(const tl_direct *direct, const double *b, double *x);
void tl_direct_destroy(tl_direct *direct); /* accepts NULL */
