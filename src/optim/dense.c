#include "optim/dense.h"

#include <math.h>

static void swap(double *a, double *b) {
    double kept = *a;
    *a = *b;
    *b = kept;
}

bool tl_dense_factor(tl_dense *matrix) {
    int size = matrix->size;
    double *a = matrix->values;
    for (int k = 0; k < size; k++) {
        int pivot = k;
        for (int i = k + 1; i < size; i++)
            if (fabs(a[i * size + k]) > fabs(a[pivot * size + k]))
                pivot = i;
        if (!isnormal(a[pivot * size + k]))
            return false;
        matrix->pivots[k] = pivot;
        for (int j = 0; j < size; j++)
            swap(&a[k * size + j], &a[pivot * size + j]);
        for (int i = k + 1; i < size; i++) {
            double factor = a[i * size + k] /= a[k * size + k];
#pragma omp simd
            for (int j = k + 1; j < size; j++)
                a[i * size + j] -= factor * a[k * size + j];
        }
    }
    return true;
}

void tl_dense_solve(const tl_dense *factors, double *x) {
    int size = factors->size;
    const double *a = factors->values;
    for (int i = 0; i < size; i++) {
        swap(&x[i], &x[factors->pivots[i]]);
        for (int j = 0; j < i; j++)
            x[i] -= a[i * size + j] * x[j];
    }
    for (int i = size - 1; i >= 0; i--) {
        for (int j = i + 1; j < size; j++)
            x[i] -= a[i * size + j] * x[j];
        x[i] /= a[i * size + i];
    }
}
