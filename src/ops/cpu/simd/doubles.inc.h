/* The inner loops of products in f64. */

typedef double dvec __attribute__((vector_size(4 * LANES), aligned(8), may_alias));

INLINE void multiply_double_tile(const tl_double_block *block, int64_t row, int64_t column) {
    dvec sums[TL_DOUBLE_ROWS][2] = {0};
    const double *a = block->a + row * block->a_row_pitch;
    for (int64_t k = 0; k < block->depth; k++, a += block->a_column_pitch) {
        const dvec *b = (const dvec *)(block->b + k * block->pitch + column);
        each_unrolled(i, TL_DOUBLE_ROWS)
            each_unrolled(j, 2)
                sums[i][j] += a[i * block->a_row_pitch] * b[j];
    }
    each_unrolled(i, TL_DOUBLE_ROWS)
        each_unrolled(j, 2)
            ((dvec *)(block->c + (row + i) * block->pitch + column))[j] += sums[i][j];
}

static void multiply_doubles(const tl_double_block *given) {
    const tl_double_block block = *given;
    for (int64_t column = 0; column < block.columns; column += LANES)
        for (int64_t row = 0; row < block.rows; row += TL_DOUBLE_ROWS)
            multiply_double_tile(&block, row, column);
}
