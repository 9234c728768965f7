/* c = a b, by tiles in local memory. A group of 32 by 4 items makes a 32x32 tile of c, and each item 8 of its rows.
 * Places are ints, so a matrix has under 2^31 elements. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(matmul_kernels);

enum { TILE = 32, ROWS = 8 };

TALUS_KERNEL(matmul, TILE *TILE / ROWS,
             (TALUS_VAL(int, height), TALUS_VAL(int, width), TALUS_VAL(int, depth), TALUS_IN(float, a),
              TALUS_IN(float, b), TALUS_OUT(float, c))) {
    TALUS_LOCAL float of_a[TILE][TILE], of_b[TILE][TILE];
    float TALUS_PER_ITEM(sums[ROWS]);
    const int left = (int)talus_group(0) * TILE, top = (int)talus_group(1) * TILE;
    for (int r = 0; r < ROWS; r++)
        talus_each_item_nosync(i)
            talus_own(sums[r], i) = 0;
    for (int start = 0; start < depth; start += TILE) {
        talus_each_item_2d(x, y, TILE) {
            TALUS_GLOBAL const float *from_a = &a[(top + y * ROWS) * depth + start] + x;
            TALUS_GLOBAL const float *from_b = &b[(start + y * ROWS) * width + left] + x;
            for (int r = 0; r < ROWS; r++, from_a += depth, from_b += width) {
                const int row = y * ROWS + r;
                of_a[row][x] = ((top + row < height) & (start + x < depth)) ? *from_a : 0;
                of_b[row][x] = ((start + row < depth) & (left + x < width)) ? *from_b : 0;
            }
        }
        talus_each_item_2d_nosync(x, y, TILE) {
            float part[ROWS] = {0};
            TALUS_UNROLL
            for (int k = 0; k < TILE; k++)
                for (int r = 0; r < ROWS; r++)
                    part[r] += of_a[y * ROWS + r][k] * of_b[k][x];
            for (int r = 0; r < ROWS; r++)
                talus_own(sums[r], y * TILE + x) += part[r];
        }
    }
    for (int r = 0; r < ROWS; r++)
        talus_each_item_2d_nosync(x, y, TILE) {
            if (top + y * ROWS + r < height && left + x < width)
                c[(top + y * ROWS + r) * width + left + x] = talus_own(sums[r], y * TILE + x);
        }
}
