/* Making a matrix from CSR or triplets. */
#include "sparse/matrix.h"

#include "core/calls.h"
#include "core/numbers.h"
#include "core/os/machine.h"
#include "core/os/team.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_INSERTION_SORT = 128, NEAR_AHEAD = 12, FAR_AHEAD = 24 };

talus_status tl_matrix_check_size(const char *name, int64_t rows, int64_t columns, int64_t entries) {
    if (rows < 0 || columns < 0 || entries < 0 || tl_max(rows, columns) > TL_MOST_ROWS || entries > TL_MOST_ENTRIES)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: %lldx%lld with %lld entries is outside the limits of %d rows or columns and %d entries; "
                       "check the sizes",
                       name, (long long)rows, (long long)columns, (long long)entries, TL_MOST_ROWS, TL_MOST_ENTRIES);
    return TALUS_OK;
}

void talus_matrix_destroy(talus_matrix *matrix) {
    if (!matrix)
        return;
    tl_block_free(matrix->starts);
    tl_block_free(matrix->indices);
    tl_block_free(matrix->values);
    free(matrix->name);
    free(matrix);
}

static talus_status create(int64_t rows, int64_t columns, int64_t entries, talus_matrix **made) {
    talus_matrix *matrix = malloc(sizeof *matrix);
    if (!matrix)
        return tl_out_of_memory();
    *matrix = (talus_matrix){.rows = rows,
                             .columns = columns,
                             .starts = tl_block_allocate((size_t)(rows + 2) * sizeof(int32_t)),
                             .indices = tl_block_allocate((size_t)entries * sizeof(int32_t)),
                             .values = tl_block_allocate((size_t)entries * sizeof(double))};
    if (!matrix->starts || !matrix->indices || !matrix->values) {
        talus_matrix_destroy(matrix);
        return tl_out_of_memory();
    }
    *made = matrix;
    return TALUS_OK;
}

/* Shell's sort, whose last pass is all that a short row gets. */
static void sort_row(int32_t *indices, double *values, int64_t length) {
    for (int64_t gap = length > LONGEST_INSERTION_SORT ? length / 3 : 1; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11)
        for (int64_t i = gap; i < length; i++) {
            int32_t index = indices[i];
            double value = values[i];
            int64_t j = i;
            for (; j >= gap && indices[j - gap] > index; j -= gap) {
                indices[j] = indices[j - gap];
                values[j] = values[j - gap];
            }
            indices[j] = index;
            values[j] = value;
        }
}

static bool ascends(const talus_matrix *matrix, int64_t row) {
    bool rises = true;
    for (int64_t i = matrix->starts[row] + 1; i < matrix->starts[row + 1]; i++)
        rises &= matrix->indices[i - 1] < matrix->indices[i];
    return rises;
}

typedef struct sorting {
    talus_matrix *matrix;
    atomic_bool has_duplicates;
} sorting;

static void sort_rows(tl_range rows, void *context) {
    sorting *job = context;
    talus_matrix *matrix = job->matrix;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        if (ascends(matrix, row))
            continue;
        int32_t first = matrix->starts[row];
        sort_row(matrix->indices + first, matrix->values + first, matrix->starts[row + 1] - first);
        if (!ascends(matrix, row))
            atomic_store_explicit(&job->has_duplicates, true, memory_order_relaxed);
    }
}

static void add_duplicates(talus_matrix *matrix) {
    int32_t kept = 0, next = 0;
    for (int64_t row = 0; row < matrix->rows; row++) {
        for (int32_t first = kept; next < matrix->starts[row + 1]; next++)
            if (kept > first && matrix->indices[kept - 1] == matrix->indices[next]) {
                matrix->values[kept - 1] += matrix->values[next];
            } else {
                matrix->indices[kept] = matrix->indices[next];
                matrix->values[kept++] = matrix->values[next];
            }
        matrix->starts[row + 1] = kept;
    }
}

static void put_in_order(talus_matrix *matrix) {
    sorting job = {matrix};
    tl_share_out(matrix->rows, tl_matrix_row_length(matrix), sort_rows, &job);
    if (job.has_duplicates)
        add_duplicates(matrix);
}

static inline void place(const talus_matrix *matrix, int32_t row, int32_t column, double value) {
    int32_t at = matrix->starts[row + 1]++;
    matrix->indices[at] = column;
    matrix->values[at] = value;
}

/* Entries may land anywhere, and memory would otherwise be waited for at each. */
__attribute__((always_inline)) static inline void look_ahead(const talus_matrix *matrix, int32_t far_row,
                                                             int32_t near_row) {
    __builtin_prefetch(&matrix->starts[far_row + 1], 1);
    __builtin_prefetch(&matrix->indices[matrix->starts[near_row + 1]], 1);
    __builtin_prefetch(&matrix->values[matrix->starts[near_row + 1]], 1);
}

/* Rows are counted two places up, so that each start is right once the row before has been filled. */
static void place_all(const talus_matrix matrix, const tl_triplets triplets) {
    const tl_triplet *end = triplets.count ? triplets.items + triplets.count : triplets.items;
    memset(matrix.starts, 0, (size_t)(matrix.rows + 2) * sizeof(int32_t));
    for (const tl_triplet *item = triplets.items; item < end; item++) {
        matrix.starts[item->row + 2]++;
        if (triplets.mirror)
            matrix.starts[item->column + 2] += item->row != item->column;
    }
    for (int64_t row = 0; row < matrix.rows; row++)
        matrix.starts[row + 2] += matrix.starts[row + 1];
    for (const tl_triplet *item = triplets.items; item < end; item++) {
        if (end - item > FAR_AHEAD)
            look_ahead(&matrix, item[FAR_AHEAD].row, item[NEAR_AHEAD].row);
        if (end - item > FAR_AHEAD && triplets.mirror)
            look_ahead(&matrix, item[FAR_AHEAD].column, item[NEAR_AHEAD].column);
        const tl_triplet own = *item;
        place(&matrix, own.row, own.column, own.value);
        if (triplets.mirror && own.row != own.column)
            place(&matrix, own.column, own.row, triplets.mirror * own.value);
    }
}

talus_status tl_matrix_assemble(const char *name, const tl_triplets *triplets, talus_matrix **matrix) {
    int64_t entries = triplets->count;
    for (int64_t i = 0; triplets->mirror && i < triplets->count; i++)
        entries += triplets->items[i].row != triplets->items[i].column;
    TL_TRY(tl_matrix_check_size(name, triplets->rows, triplets->columns, entries));
    TL_TRY(create(triplets->rows, triplets->columns, entries, matrix));
    place_all(**matrix, *triplets);
    put_in_order(*matrix);
    return TALUS_OK;
}

static int64_t index_at(talus_dtype type, const void *indices, int64_t i) {
    return type == TALUS_I32 ? ((const int32_t *)indices)[i] : ((const int64_t *)indices)[i];
}

static talus_status check_index_type(const char *caller, talus_dtype type) {
    if (type != TALUS_I32 && type != TALUS_I64)
        return tl_fail(TALUS_BAD_INPUT, "%s: index_type is %d; give TALUS_I32 or TALUS_I64", caller, (int)type);
    return TALUS_OK;
}

static talus_status check_indices(const char *name, talus_dtype type, const void *indices, int64_t count, int64_t end) {
    if (count > 0 && !indices)
        return tl_fail(TALUS_BAD_INPUT, "%s is NULL", name);
    for (int64_t i = 0; i < count; i++)
        if ((uint64_t)index_at(type, indices, i) >= (uint64_t)end)
            return tl_fail(TALUS_BAD_INPUT, "%s[%lld] is %lld; indices count from 0, and must be below %lld", name,
                           (long long)i, (long long)index_at(type, indices, i), (long long)end);
    return TALUS_OK;
}

static talus_status check_starts(talus_dtype type, const void *starts, int64_t rows) {
    for (int64_t row = 0; row <= rows; row++)
        if (row ? index_at(type, starts, row) < index_at(type, starts, row - 1) : index_at(type, starts, 0) != 0)
            return tl_fail(TALUS_BAD_INPUT, "row_starts[%lld] is %lld; the starts must begin at 0 and never fall",
                           (long long)row, (long long)index_at(type, starts, row));
    return TALUS_OK;
}

talus_status talus_matrix_from_csr(int64_t rows, int64_t columns, talus_dtype index_type, const void *row_starts,
                                   const void *column_indices, const double *values, talus_matrix **matrix) {
    TL_REQUIRE(matrix);
    *matrix = NULL;
    TL_REQUIRE(row_starts);
    TL_TRY(check_index_type(__func__, index_type));
    TL_TRY(tl_matrix_check_size(__func__, rows, columns, 0));
    TL_TRY(check_starts(index_type, row_starts, rows));
    int64_t entries = index_at(index_type, row_starts, rows);
    TL_TRY(tl_matrix_check_size(__func__, rows, columns, entries));
    TL_TRY(check_indices("column_indices", index_type, column_indices, entries, columns));
    if (entries > 0)
        TL_REQUIRE(values);
    TL_TRY(create(rows, columns, entries, matrix));
    for (int64_t row = 0; row <= rows; row++)
        (*matrix)->starts[row] = (int32_t)index_at(index_type, row_starts, row);
    for (int64_t i = 0; i < entries; i++) {
        (*matrix)->indices[i] = (int32_t)index_at(index_type, column_indices, i);
        (*matrix)->values[i] = values[i];
    }
    put_in_order(*matrix);
    return TALUS_OK;
}

talus_status talus_matrix_from_triplets(int64_t rows, int64_t columns, int64_t count, talus_dtype index_type,
                                        const void *row_indices, const void *column_indices, const double *values,
                                        talus_matrix **matrix) {
    TL_REQUIRE(matrix);
    *matrix = NULL;
    TL_TRY(check_index_type(__func__, index_type));
    TL_TRY(tl_matrix_check_size(__func__, rows, columns, count));
    TL_TRY(check_indices("row_indices", index_type, row_indices, count, rows));
    TL_TRY(check_indices("column_indices", index_type, column_indices, count, columns));
    if (count > 0)
        TL_REQUIRE(values);
    tl_triplets triplets = {rows, columns, count, tl_block_allocate((size_t)count * sizeof(tl_triplet))};
    if (!triplets.items)
        return tl_out_of_memory();
    for (int64_t i = 0; i < count; i++)
        triplets.items[i] = (tl_triplet){(int32_t)index_at(index_type, row_indices, i),
                                         (int32_t)index_at(index_type, column_indices, i), values[i]};
    talus_status status = tl_matrix_assemble(__func__, &triplets, matrix);
    tl_block_free(triplets.items);
    return status;
}

talus_status talus_matrix_get_info(const talus_matrix *matrix, talus_matrix_info *info) {
    TL_REQUIRE(matrix);
    TL_REQUIRE(info);
    TL_TRY(tl_result_check("talus_matrix_info", info));
    talus_matrix_info own = {sizeof own,     matrix->rows,    matrix->columns, tl_matrix_entries(matrix),
                             matrix->starts, matrix->indices, matrix->values};
    tl_result_write(info, &own, sizeof own);
    return TALUS_OK;
}
