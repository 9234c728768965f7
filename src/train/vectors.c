/* The arrays that go with a sparse system. */
#include "sparse/matrix.h"
#include "train/handles.h"

static talus_status read_sparse(const char *path, tl_array *array) {
    talus_matrix *matrix;
    TL_TRY(talus_matrix_read(path, &matrix));
    talus_status status =
        tl_array_create(TALUS_F64, &(tl_shape){.rank = 2, .dims = {matrix->rows, matrix->columns}}, array);
    for (int64_t row = 0; status == TALUS_OK && row < matrix->rows; row++)
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++)
            ((double *)array->data)[row * matrix->columns + matrix->indices[at]] = matrix->values[at];
    talus_matrix_destroy(matrix);
    return status;
}

static talus_status read_dense(const char *path, tl_array *array) {
    tl_array read;
    TL_TRY(tl_array_read(path, &read));
    talus_status status = tl_array_copy(&read, TALUS_F64, array);
    tl_array_release(&read);
    return status;
}

talus_status talus_vectors_read(const char *path, talus_array **array) {
    TL_REQUIRE(array);
    *array = NULL;
    TL_REQUIRE(path);
    tl_array read;
    TL_TRY(tl_matrix_is_in_file(path) ? read_sparse(path, &read) : read_dense(path, &read));
    return tl_array_hand_over(&read, array);
}
