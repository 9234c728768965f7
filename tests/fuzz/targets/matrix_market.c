/* Matrix Market files, sparse and dense, with and without gzip. */
#include "fuzz/fuzz.h"
#include "sparse/matrix.h"

static bool is_in_order(const talus_matrix *matrix) {
    for (int64_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->starts[row], last = -1; i < matrix->starts[row + 1]; last = matrix->indices[i++])
            if (matrix->indices[i] <= last || matrix->indices[i] >= matrix->columns)
                return false;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    talus_matrix *matrix = NULL;
    if (fuzz_accepted(tl_matrix_parse("input", &(tl_bytes){data, size}, &matrix)) && !is_in_order(matrix))
        abort();
    talus_matrix_destroy(matrix);
    return 0;
}
