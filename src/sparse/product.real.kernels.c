/* The product with a vector, and the test of symmetry. */
#include <talus/kernel.h>

#include "sparse/product.kernel.h"

TALUS_KERNEL_FILE(tl_sparse_product);

TALUS_HELPER talus_real short_dot(const int width, TALUS_GLOBAL const talus_real *row,
                                  TALUS_GLOBAL const talus_real *x) {
    talus_real sum = row[0] * x[0];
    for (int c = 1; c < width; c++)
        sum += row[c] * x[c];
    return sum;
}

#ifdef TALUS_ON_CPU
/* Two sums hide half of the adder's latency. */
TALUS_HELPER talus_real row_sum(const int width, const int64_t stride, int64_t at, const int64_t end,
                                const int *indices, const talus_real *values, const talus_real *x) {
    talus_real even = 0, odd = 0;
    for (; at + 1 < end; at += 2) {
        even += short_dot(width, values + at * stride, x + (int64_t)indices[at] * width);
        odd += short_dot(width, values + (at + 1) * stride, x + (int64_t)indices[at + 1] * width);
    }
    if (at < end)
        even += short_dot(width, values + at * stride, x + (int64_t)indices[at] * width);
    return even + odd;
}

/* Sizes that are constants unroll the loops. */
#define MULTIPLY_ROWS(height, width)                                                                                   \
    for (int64_t row = first_row; row < end_row; row++)                                                                \
        for (int64_t r = 0, i = row * (height); r < (height); r++, i++) {                                              \
            const talus_real sum = row_sum(width, (int64_t)(height) * (width), starts[row], starts[row + 1], indices,  \
                                           values + r * (width), x);                                                   \
            y[i] = terms ? factor * sum + a * u[i] + b * v[i] : factor * sum;                                          \
        }
#endif

/* y = factor A x + a u + b v, for A in block CSR. Each group takes `span` rows of blocks. */
TALUS_KERNEL(multiply, TL_PRODUCT_ITEMS,
             (TALUS_VAL(int, rows), TALUS_VAL(int, height), TALUS_VAL(int, width), TALUS_VAL(int, span),
              TALUS_VAL(int, lane_bits), TALUS_IN(int, starts), TALUS_IN(int, indices), TALUS_IN(talus_real, values),
              TALUS_OUT(talus_real, y), TALUS_VAL(talus_real, factor), TALUS_IN(talus_real, x), TALUS_VAL(int, terms),
              TALUS_VAL(talus_real, a), TALUS_IN(talus_real, u), TALUS_VAL(talus_real, b), TALUS_IN(talus_real, v))) {
    const int first_row = (int)talus_group(0) * span, end_row = talus_min(rows, first_row + span);
#ifdef TALUS_ON_CPU
    if (height == 1 && width == 1) {
        MULTIPLY_ROWS(1, 1)
    } else if (width == 3) {
        MULTIPLY_ROWS(height, 3)
    } else if (width == 6) {
        MULTIPLY_ROWS(height, 6)
    } else {
        MULTIPLY_ROWS(height, width)
    }
#else
    /* The group reads its entries in the order of memory, whatever the rows' lengths, and leaves their terms in local
     * memory. There 2^lane_bits items add up each row. */
    TALUS_LOCAL talus_real held[TL_PRODUCT_TERMS];
    talus_real TALUS_PER_ITEM(sum), TALUS_PER_ITEM(added);
    int TALUS_PER_ITEM(from), TALUS_PER_ITEM(to), TALUS_PER_ITEM(within);
    const int lanes = 1 << lane_bits, busy = (end_row - first_row) * height * lanes;
    const int end = starts[end_row], blocks_at_once = height == 1 ? TL_PRODUCT_TERMS : TL_PRODUCT_TERMS / height;
    talus_first_nosync(i, busy) {
        const int line = i >> lane_bits, row = height == 1 ? line : line / height;
        const int64_t at = (int64_t)first_row * height + line;
        talus_own(from, i) = starts[first_row + row];
        talus_own(to, i) = starts[first_row + row + 1];
        talus_own(within, i) = line - row * height;
        talus_own(added, i) = terms ? a * u[at] + b * v[at] : 0;
        talus_own(sum, i) = 0;
    }
    for (int first = starts[first_row]; first < end; first += blocks_at_once) {
        const int blocks = talus_min(blocks_at_once, end - first);
        talus_each_item_nosync(i) {
            if (height == 1 && width == 1) {
                int columns[TL_PRODUCT_LOADS];
                talus_real entries[TL_PRODUCT_LOADS];
                TALUS_UNROLL
                for (int k = 0; k < TL_PRODUCT_LOADS; k++) { /* with no guard, all the loads are in flight at once */
                    const int at = first + talus_min(i + k * TL_PRODUCT_ITEMS, blocks - 1);
                    columns[k] = indices[at];
                    entries[k] = values[at];
                }
                TALUS_UNROLL
                for (int k = 0; k < TL_PRODUCT_LOADS; k++)
                    held[i + k * TL_PRODUCT_ITEMS] = entries[k] * x[columns[k]];
            } else {
                for (int term = i; term < blocks * height; term += TL_PRODUCT_ITEMS) {
                    TALUS_GLOBAL const talus_real *row = values + ((int64_t)first * height + term) * width;
                    TALUS_GLOBAL const talus_real *part = x + (int64_t)indices[first + term / height] * width;
                    held[term] = width == 3   ? short_dot(3, row, part)
                                 : width == 6 ? short_dot(6, row, part)
                                              : short_dot(width, row, part);
                }
            }
        }
        talus_first(i, busy) {
            const int stop = talus_min(talus_own(to, i) - first, blocks);
            for (int at = talus_max(talus_own(from, i) - first, 0) + (i & (lanes - 1)); at < stop; at += lanes)
                talus_own(sum, i) += held[at * height + talus_own(within, i)];
        }
    }
    if (lanes > 1) {
        talus_first_nosync(i, busy)
            held[i] = talus_own(sum, i);
        talus_barrier();
    }
    talus_first_nosync(i, busy) {
        if (i & (lanes - 1))
            continue;
        for (int lane = 1; lane < lanes; lane++)
            talus_own(sum, i) += held[i + lane];
        y[(int64_t)first_row * height + (i >> lane_bits)] = factor * talus_own(sum, i) + talus_own(added, i);
    }
#endif
}

TALUS_HELPER talus_real entry_at(TALUS_GLOBAL const int *starts, TALUS_GLOBAL const int *indices,
                                 TALUS_GLOBAL const talus_real *values, const int row, const int column) {
    int at = starts[row], length = starts[row + 1] - at;
    for (; length > 1; length -= length / 2)
        at += indices[at + length / 2] <= column ? length / 2 : 0;
    return length && indices[at] == column ? values[at] : 0;
}

/* Sets `found` if CSR with sorted rows differs from its transpose. */
TALUS_ITEM_KERNEL(find_asymmetry, (TALUS_IN(int, starts), TALUS_IN(int, indices), TALUS_IN(talus_real, values),
                                   TALUS_VAL(talus_real, allowed), TALUS_INOUT(int, found))) {
    const int row = (int)talus_id(0);
    for (int at = starts[row]; at < starts[row + 1]; at++) {
        const int column = indices[at];
        const talus_real gap = fabs(values[at] - entry_at(starts, indices, values, column, row));
        if (gap == 0 || talus_atomic_load(found))
            continue;
        const talus_real size = sqrt(fabs(entry_at(starts, indices, values, row, row))) *
                                sqrt(fabs(entry_at(starts, indices, values, column, column)));
        if (gap > allowed * (fabs(values[at]) + size))
            talus_atomic_exchange(found, 1);
    }
}
