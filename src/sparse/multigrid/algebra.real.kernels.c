/* Transposing and multiplying matrices in block CSR. The left one's blocks are height x depth, and the right one's
 * depth x width. */
#include <talus/kernel.h>

#include "sparse/multigrid/algebra.kernel.h"

TALUS_KERNEL_FILE(tl_multigrid_algebra);

TALUS_ITEM_KERNEL(number, (TALUS_OUT(int, places))) {
    places[talus_id(0)] = (int)talus_id(0);
}

/* A key of -1 goes after all others. */
TALUS_ITEM_KERNEL(copy_keys, (TALUS_IN(int, keys), TALUS_VAL(int, end), TALUS_OUT(int, copies))) {
    copies[talus_id(0)] = keys[talus_id(0)] < 0 ? end : keys[talus_id(0)];
}

/* The first place from `low` whose key is at least `key`, or `high`. */
TALUS_HELPER int search(TALUS_GLOBAL const int *keys, int low, int high, const int key) {
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

TALUS_ITEM_KERNEL(find_starts, (TALUS_IN(int, sorted), TALUS_VAL(int, count), TALUS_OUT(int, starts))) {
    starts[talus_id(0)] = search(sorted, 0, count, (int)talus_id(0));
}

TALUS_ITEM_KERNEL(spell_out_rows, (TALUS_IN(int, starts), TALUS_OUT(int, rows))) {
    for (int at = starts[talus_id(0)]; at < starts[talus_id(0) + 1]; at++)
        rows[at] = (int)talus_id(0);
}

/* Each of `places` becomes the row of the block that it named. */
TALUS_ITEM_KERNEL(turn_blocks,
                  (TALUS_VAL(int, height), TALUS_VAL(int, width), TALUS_IN(int, rows), TALUS_IN(talus_real, values),
                   TALUS_INOUT(int, places), TALUS_OUT(talus_real, turned))) {
    const int64_t to = talus_id(0), from = places[to];
    places[to] = rows[from];
    for (int c = 0; c < width; c++)
        for (int r = 0; r < height; r++)
            turned[(to * width + c) * height + r] = values[(from * height + r) * width + c];
}

#ifdef TALUS_ON_CPU
/* Gustavson's method. Each thread has `columns` marks, a list one longer, and as many blocks of sums, all zero. */
typedef struct factors {
    const int *starts, *indices, *right_starts, *right_indices;
    const talus_real *values, *right_values;
    int *marks, *list;
    talus_real *sums;
} factors;

TALUS_HELPER void add_product(const int height, const int depth, const int width, const talus_real *left,
                              const talus_real *right, talus_real *restrict sum) {
    for (int64_t r = 0; r < height; r++)
        for (int64_t k = 0; k < depth; k++) {
            _Pragma("GCC unroll 6") for (int c = 0; c < width; c++) sum[r * width + c] +=
                left[r * depth + k] * right[k * width + c];
        }
}

/* Lists a row's indices, with no branch that would be mispredicted. A height of 0 leaves out the sums. */
TALUS_HELPER int gather_row(const factors f, const int row, const int height, const int depth, const int width) {
    int count = 0;
    for (int64_t at = f.starts[row], end = f.starts[row + 1]; at < end; at++)
        for (int64_t other = f.right_starts[f.indices[at]], stop = f.right_starts[f.indices[at] + 1]; other < stop;
             other++) {
            const int column = f.right_indices[other];
            if (column < 0)
                continue;
            f.list[count] = column;
            count += f.marks[column] != row + 1;
            f.marks[column] = row + 1;
            add_product(height, depth, width, f.values + at * height * depth, f.right_values + other * depth * width,
                        f.sums + (int64_t)column * height * width);
        }
    return count;
}

TALUS_HELPER void fill_row(const factors f, const int row, const int height, const int depth, const int width,
                           int *indices, talus_real *values) {
    const int64_t count = gather_row(f, row, height, depth, width), area = (int64_t)height * width;
    for (int64_t i = 0; i < count; i++) {
        indices[i] = f.list[i];
        for (int64_t k = 0; k < area; k++) {
            values[i * area + k] = f.sums[f.list[i] * area + k];
            f.sums[f.list[i] * area + k] = 0;
        }
    }
}
#endif

/* The CPU's form. A group is a thread, with its share of the rows. It only counts their entries unless `fills`. */
TALUS_KERNEL(multiply_rows, 1,
             (TALUS_VAL(int, rows), TALUS_VAL(int, columns), TALUS_VAL(int, height), TALUS_VAL(int, depth),
              TALUS_VAL(int, width), TALUS_VAL(int, fills), TALUS_IN(int, starts), TALUS_IN(int, indices),
              TALUS_IN(talus_real, values), TALUS_IN(int, right_starts), TALUS_IN(int, right_indices),
              TALUS_IN(talus_real, right_values), TALUS_INOUT(int, out_starts), TALUS_OUT(int, out_indices),
              TALUS_OUT(talus_real, out_values), TALUS_INOUT(int, marks), TALUS_INOUT(talus_real, sums),
              TALUS_INOUT(int, reports))) {
#ifdef TALUS_ON_CPU
    const int64_t thread = talus_group(0), area = (int64_t)height * width;
    int *own = marks + thread * (2 * (int64_t)columns + 1);
    const factors f = {starts,        indices,       right_starts,
                       right_indices, values,        right_values,
                       own,           own + columns, sums + thread * columns * area};
    const int first = (int)(rows * thread / talus_groups(0)), end = (int)(rows * (thread + 1) / talus_groups(0));
    int64_t total = 0;
    for (int row = first; !fills && row < end && total <= INT32_MAX; row++)
        total += out_starts[row] = gather_row(f, row, 0, 0, 0);
    talus_atomic_add(reports + TL_UNITS_COUNTED, (int)(total / TL_COUNT_UNIT + 1));
    for (int row = first; fills && row < end; row++)
        if (area == 1)
            fill_row(f, row, 1, 1, 1, out_indices + out_starts[row], out_values + out_starts[row]);
        else if (width == 6)
            fill_row(f, row, height, depth, 6, out_indices + out_starts[row], out_values + out_starts[row] * area);
        else
            fill_row(f, row, height, depth, width, out_indices + out_starts[row], out_values + out_starts[row] * area);
#endif
}

/* Gives 1 if the column is new to the table, 0 if it is not, and -1 if the table is full. */
TALUS_HELPER int insert(TALUS_IN_LOCAL int *table, const int slots, const int column) {
    for (int tries = 0, slot = (int)((uint32_t)column * 0x9E3779B1U >> 18); tries < slots; tries++, slot++) {
        TALUS_IN_LOCAL int *cell = table + (slot & (slots - 1));
        int seen = talus_atomic_load(cell);
        if (seen < 0)
            seen = talus_atomic_compare_exchange(cell, -1, column);
        if (seen < 0 || seen == column)
            return seen < 0;
    }
    return -1;
}

/* Each row has 2^lane_bits items and their slots. Its indices are counted, or if `fills` listed in no fixed order. */
TALUS_KERNEL(find_pattern, TL_PATTERN_ITEMS,
             (TALUS_VAL(int, rows), TALUS_VAL(int, lane_bits), TALUS_VAL(int, fills), TALUS_IN(int, starts),
              TALUS_IN(int, indices), TALUS_IN(int, right_starts), TALUS_IN(int, right_indices),
              TALUS_INOUT(int, out_starts), TALUS_OUT(int, listed), TALUS_INOUT(int, reports))) {
    TALUS_LOCAL int tables[TL_SLOTS], counts[TL_PATTERN_ITEMS], total[1];
    const int lanes = 1 << lane_bits, slots = lanes * TL_SLOTS_PER_ITEM, span = TL_PATTERN_ITEMS >> lane_bits;
    const int first = (int)talus_group(0) * span, own_rows = talus_min(span, rows - first);
    talus_each_item_nosync(i) {
        for (int slot = i; slot < TL_SLOTS; slot += TL_PATTERN_ITEMS)
            tables[slot] = -1;
        counts[i] = 0;
    }
    talus_once_nosync total[0] = 0;
    talus_first(i, own_rows * lanes) {
        const int own = i >> lane_bits, row = first + own;
        int is_full = !fills && reports[TL_OVERFLOWED];
        for (int at = starts[row] + (i & (lanes - 1)); at < starts[row + 1] && !is_full; at += lanes)
            for (int other = right_starts[indices[at]]; other < right_starts[indices[at] + 1] && !is_full; other++) {
                const int column = right_indices[other];
                const int is_new = column < 0 ? 0 : insert(tables + own * slots, slots, column);
                const int place = is_new > 0 ? talus_local_add(counts + own, 1) : 0;
                if (fills && is_new > 0)
                    listed[out_starts[row] + place] = column;
                if (is_new < 0) {
                    is_full = 1;
                    talus_atomic_exchange(reports + TL_OVERFLOWED, 1);
                }
            }
    }
    talus_first(i, fills ? 0 : own_rows) {
        out_starts[first + i] = counts[i];
        talus_local_add(total, counts[i]);
    }
    talus_once_nosync talus_atomic_add(reports + TL_UNITS_COUNTED, (total[0] + TL_COUNT_UNIT - 1) / TL_COUNT_UNIT);
}

/* Each row has 2^lane_bits items. An item takes one line of a block, finds the block's place among the sorted indices,
 * and adds up its terms in the left row's order, so that the sum repeats. */
TALUS_ITEM_KERNEL(find_values,
                  (TALUS_VAL(int, lane_bits), TALUS_VAL(int, height), TALUS_VAL(int, depth), TALUS_VAL(int, width),
                   TALUS_IN(int, starts), TALUS_IN(int, indices), TALUS_IN(talus_real, values),
                   TALUS_IN(int, right_starts), TALUS_IN(int, right_indices), TALUS_IN(talus_real, right_values),
                   TALUS_IN(int, out_starts), TALUS_OUT(int, out_indices), TALUS_OUT(talus_real, out_values),
                   TALUS_IN(int, listed))) {
    const int row = (int)(talus_id(0) >> lane_bits), lanes = 1 << lane_bits;
    const int first = out_starts[row], count = out_starts[row + 1] - first;
    for (int line = (int)talus_id(0) & (lanes - 1); line < count * height; line += lanes) {
        const int column = listed[first + line / height], r = line % height;
        int64_t place = first;
        for (int other = first; other < first + count; other++)
            place += listed[other] < column;
        talus_real sums[8] = {0};
        for (int at = starts[row]; at < starts[row + 1]; at++) {
            const int end = right_starts[indices[at] + 1];
            const int other = search(right_indices, right_starts[indices[at]], end, column);
            if (other == end || right_indices[other] != column)
                continue;
            if (width == 1)
                sums[0] += values[at] * right_values[other];
            for (int k = 0; width > 1 && k < depth; k++) {
                const talus_real left = values[((int64_t)at * height + r) * depth + k];
                TALUS_UNROLL
                for (int c = 0; c < 8; c++)
                    if (c < width)
                        sums[c] += left * right_values[((int64_t)other * depth + k) * width + c];
            }
        }
        if (r == 0)
            out_indices[place] = column;
        TALUS_UNROLL
        for (int c = 0; c < 8; c++)
            if (c < width)
                out_values[(place * height + r) * width + c] = sums[c];
    }
}
