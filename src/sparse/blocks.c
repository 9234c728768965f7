#include "sparse/blocks.h"

#include "core/numbers.h"
#include "sparse/product.kernel.h"

extern const talus_kernel_file tl_sparse_product, tl_sparse_product_f64;

enum { MOST_LANE_BITS = 5, NUMBERS_IN_A_CPU_GROUP = 4096, GROUPS_TO_FILL_A_GPU = 512 };

tl_blocks tl_blocks_share(tl_workspace *work, const talus_matrix *matrix) {
    tl_blocks shared = {matrix->rows, matrix->columns, 1, 1};
    shared.starts = tl_share(work, TALUS_I32, matrix->rows + 1, matrix->starts);
    shared.indices = tl_share(work, TALUS_I32, tl_matrix_entries(matrix), matrix->indices);
    shared.values = tl_share(work, TALUS_F64, tl_matrix_entries(matrix), matrix->values);
    return shared;
}

void tl_blocks_give_back(tl_workspace *work, tl_blocks *matrix) {
    tl_give_back(work, &matrix->starts);
    tl_give_back(work, &matrix->indices);
    tl_give_back(work, &matrix->values);
}

bool tl_blocks_are_symmetric(tl_workspace *work, const tl_blocks *matrix) {
    talus_buffer found = tl_take(work, TALUS_I32, 1);
    tl_zero(work, &found);
    TL_RUN(work, &tl_sparse_product_f64, "find_asymmetry", matrix->rows, TL_BLOCKS(matrix),
           talus_number(TL_ASYMMETRY_ALLOWED), talus_whole(&found));
    bool is_symmetric = !tl_read_integer(work, &found, 0);
    tl_give_back(work, &found);
    return is_symmetric;
}

/* Enough lanes that a group's terms fit in local memory at once, and more if the groups would be few. */
static int lane_bits_for(const tl_blocks *matrix) {
    int64_t length = tl_ceil_div(matrix->indices.count, matrix->rows), lines = matrix->rows * matrix->height;
    int bits = 0;
    while (bits < MOST_LANE_BITS &&
           (length > TL_PRODUCT_LOADS << bits ||
            (length > 2 << bits && lines << bits < (int64_t)GROUPS_TO_FILL_A_GPU * TL_PRODUCT_ITEMS)))
        bits++;
    return bits;
}

void tl_blocks_multiply(tl_workspace *work, const tl_blocks *matrix, const talus_buffer *y, tl_product terms) {
    if (!tl_works(work))
        return;
    int lane_bits = lane_bits_for(matrix);
    int64_t span = tl_is_on_cpu(work) ? tl_ceil_div(NUMBERS_IN_A_CPU_GROUP, 1 + matrix->values.count / matrix->rows)
                                      : (TL_PRODUCT_ITEMS >> lane_bits) / matrix->height;
    const talus_buffer *u = terms.u ? terms.u : y;
    TL_RUN(work, TL_FOR_TYPE(tl_sparse_product, y->type), "multiply", tl_ceil_div(matrix->rows, span),
           talus_integer(matrix->rows), talus_integer(matrix->height), talus_integer(matrix->width),
           talus_integer(span), talus_integer(lane_bits), TL_BLOCKS(matrix), talus_whole(y), talus_number(terms.factor),
           talus_whole(terms.x), talus_integer(terms.u != NULL), talus_number(terms.a), talus_whole(u),
           talus_number(terms.b), talus_whole(terms.v ? terms.v : u));
}
