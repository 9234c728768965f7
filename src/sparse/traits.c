/* Examining a matrix on the host. */
#include "core/numbers.h"
#include "core/os/team.h"
#include "core/os/thread.h"
#include "sparse/matrix.h"

#include <float.h>
#include <math.h>

int64_t tl_matrix_find(const talus_matrix *matrix, int64_t row, int64_t column) {
    const int32_t *at = matrix->indices + matrix->starts[row];
    int32_t length = matrix->starts[row + 1] - matrix->starts[row];
    for (; length > 1; length -= length / 2)
        at += at[length / 2] <= column ? length / 2 : 0;
    return length && *at == column ? at - matrix->indices : -1;
}

static double entry_at(const talus_matrix *matrix, int64_t row, int64_t column) {
    int64_t place = tl_matrix_find(matrix, row, column);
    return place < 0 ? 0 : matrix->values[place];
}

static bool row_is_mirrored(const talus_matrix *matrix, int64_t row, double diagonal) {
    for (int32_t i = matrix->starts[row]; i < matrix->starts[row + 1]; i++) {
        int64_t column = matrix->indices[i];
        double value = matrix->values[i], gap = column == row ? 0 : fabs(value - entry_at(matrix, column, row));
        if (gap != 0 &&
            !(gap <= TL_ASYMMETRY_ALLOWED *
                         (fabs(value) + sqrt(fabs(diagonal)) * sqrt(fabs(entry_at(matrix, column, column))))))
            return false;
    }
    return true;
}

static int64_t earlier(int64_t a, int64_t b) {
    return a < 0 || b < 0 ? tl_max(a, b) : tl_min(a, b);
}

static void merge(tl_matrix_traits *all, const tl_matrix_traits *part) {
    all->is_symmetric &= part->is_symmetric;
    all->positive += part->positive;
    all->negative += part->negative;
    all->coupling = fmax(all->coupling, part->coupling);
    all->least = fmin(all->least, part->least);
    all->most = fmax(all->most, part->most);
    all->least_diagonal = fmin(all->least_diagonal, part->least_diagonal);
    all->most_diagonal = fmax(all->most_diagonal, part->most_diagonal);
    all->longest_row = tl_max(all->longest_row, part->longest_row);
    all->not_finite += part->not_finite;
    all->first_not_finite_row = earlier(all->first_not_finite_row, part->first_not_finite_row);
    all->first_empty_row = earlier(all->first_empty_row, part->first_empty_row);
}

static inline void examine_row(const talus_matrix *matrix, int64_t row, tl_matrix_traits *traits) {
    double diagonal = 0, sum = 0;
    for (int32_t i = matrix->starts[row]; i < matrix->starts[row + 1]; i++) {
        double value = matrix->values[i];
        if (!isfinite(value)) {
            traits->not_finite++;
            traits->first_not_finite_row = earlier(traits->first_not_finite_row, row);
            continue;
        }
        traits->least = value < traits->least ? value : traits->least;
        traits->most = value > traits->most ? value : traits->most;
        diagonal = matrix->indices[i] == row ? value : diagonal;
        sum += fabs(value);
    }
    traits->positive += diagonal > 0;
    traits->negative += diagonal < 0;
    if (diagonal != 0 && fabs(diagonal) < traits->least_diagonal)
        traits->least_diagonal = fabs(diagonal);
    if (fabs(diagonal) > traits->most_diagonal)
        traits->most_diagonal = fabs(diagonal);
    if (sum > (1 + traits->coupling) * fabs(diagonal))
        traits->coupling = sum / fabs(diagonal) - 1;
    traits->longest_row = tl_max(traits->longest_row, matrix->starts[row + 1] - matrix->starts[row]);
    if (sum == 0)
        traits->first_empty_row = earlier(traits->first_empty_row, row);
    traits->is_symmetric = traits->is_symmetric && row_is_mirrored(matrix, row, diagonal);
}

typedef struct examination {
    const talus_matrix *matrix;
    tl_matrix_traits blank, all;
    tl_mutex lock;
} examination;

static void examine_rows(tl_range rows, void *context) {
    examination *job = context;
    tl_matrix_traits part = job->blank;
    for (int64_t row = rows.begin; row < rows.end; row++)
        examine_row(job->matrix, row, &part);
    tl_mutex_lock(&job->lock);
    merge(&job->all, &part);
    tl_mutex_unlock(&job->lock);
}

tl_matrix_traits tl_matrix_examine(const talus_matrix *matrix, bool with_symmetry) {
    tl_matrix_traits blank = {.is_symmetric = with_symmetry && matrix->rows == matrix->columns,
                              .least = INFINITY,
                              .most = -INFINITY,
                              .least_diagonal = INFINITY,
                              .first_not_finite_row = -1,
                              .first_empty_row = -1};
    examination job = {matrix, blank, blank, TL_MUTEX_INIT};
    tl_share_out(matrix->rows, tl_matrix_row_length(matrix), examine_rows, &job);
    return job.all;
}

double tl_matrix_terms(const talus_matrix *matrix, const double *x) {
    double squares = 0;
    for (int64_t row = 0; row < matrix->rows; row++) {
        double sum = 0;
        for (int32_t i = matrix->starts[row]; i < matrix->starts[row + 1]; i++)
            sum += fabs(matrix->values[i] * x[matrix->indices[i]]);
        squares += sum * sum;
    }
    return sqrt(squares);
}

/* Each row is measured against its own size, so that the scaling of the equations does not matter. */
bool tl_matrix_annuls(const talus_matrix *matrix, const double *x) {
    double left = 0, terms = 0;
    for (int64_t row = 0; row < matrix->rows; row++) {
        double sum = 0, magnitude = 0, size = 0;
        for (int32_t i = matrix->starts[row]; i < matrix->starts[row + 1]; i++) {
            sum += matrix->values[i] * x[matrix->indices[i]];
            magnitude += fabs(matrix->values[i] * x[matrix->indices[i]]);
            size += fabs(matrix->values[i]);
        }
        left += size > 0 ? fabs(sum) / size : 0;
        terms += size > 0 ? magnitude / size : 0;
    }
    return terms > 0 && isfinite(terms) && left <= 64 * DBL_EPSILON * terms;
}
