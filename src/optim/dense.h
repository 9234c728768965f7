/* Small dense systems on the host, by Gaussian elimination with row pivoting. The caller owns the arrays. */
#pragma once

#include <stdbool.h>

typedef struct tl_dense {
    int size;
    double *values; /* [size, size] */
    int *pivots;
} tl_dense;

/* In place. False if the matrix is singular or not finite. */
bool tl_dense_factor(tl_dense *matrix);
void tl_dense_solve(const tl_dense *factors, double *x);
