/* Sums that keep about 15 digits on every device, and that repeat to the bit. Part of talus/kernel.h.
 *
 * A talus_wide has 8 bytes, and is zero if they are. It is a double, or where the device lacks those two floats whose
 * sum is the number. */
#ifndef TALUS_KERNEL_SUMS_H
#define TALUS_KERNEL_SUMS_H

#include <talus/kernel/blocks.h>

#ifdef TALUS_HAS_F64
typedef double talus_wide;

TALUS_HELPER talus_wide talus_wide_of(double value) {
    return value;
}

TALUS_HELPER double talus_wide_value(talus_wide wide) {
    return wide;
}

TALUS_HELPER talus_wide talus_wide_add(talus_wide a, talus_wide b) {
    return a + b;
}

TALUS_HELPER talus_wide talus_wide_product(double a, double b) {
    return a * b;
}

#else
typedef struct talus_wide {
    float high, low;
} talus_wide;

TALUS_HELPER talus_wide talus_wide_of(float value) {
    talus_wide wide = {value, 0};
    return wide;
}

TALUS_HELPER float talus_wide_value(talus_wide wide) {
    return wide.high + wide.low;
}

/* Knuth's two-sum finds what the addition of the high parts lost. */
TALUS_HELPER talus_wide talus_wide_add(talus_wide a, talus_wide b) {
    const float sum = a.high + b.high, from_b = sum - a.high;
    const float lost = (a.high - (sum - from_b)) + (b.high - from_b) + (a.low + b.low), high = sum + lost;
    talus_wide wide = {high, lost - (high - sum)};
    return isfinite(sum) ? wide : talus_wide_of(sum);
}

TALUS_HELPER talus_wide talus_wide_product(float a, float b) {
    const float product = a * b;
    talus_wide wide = {product, isfinite(product) ? fma(a, b, -product) : 0};
    return wide;
}
#endif

/* Half of the least power of two that holds `count`, which is 1,024 at most. */
TALUS_HELPER int talus_first_fold_(int count) {
    int bits = count - 1;
    bits |= bits >> 1;
    bits |= bits >> 2;
    bits |= bits >> 4;
    return ((bits | bits >> 8) + 1) / 2;
}

/* At group level: leaves in part[0] all of a local array with an element for each item, joined in a fixed order by
 * `combine(a, b)`, which must be commutative. The rest of the array is spoilt. */
#define talus_group_fold(part, combine) TALUS_FOLD_(part, combine, TALUS_GROUP_SIZE)
#define TALUS_FOLD_(part, combine, count)                                                                              \
    do {                                                                                                               \
        talus_barrier();                                                                                               \
        for (int talus_gap_ = talus_first_fold_(count); talus_gap_ > 0; talus_gap_ /= 2) {                             \
            talus_first_nosync(talus_low_, (count) < 2 * talus_gap_ ? (count)-talus_gap_ : talus_gap_) {               \
                (part)[talus_low_] = combine((part)[talus_low_], (part)[talus_low_ + talus_gap_]);                     \
            }                                                                                                          \
            talus_barrier();                                                                                           \
        }                                                                                                              \
    } while (0)

/* At group level: the sum of `TALUS_LOCAL talus_wide part[TALUS_GROUP_SIZE]`, which is spoilt. It has a barrier at each
 * end, and adds in the same order on every device. */
#define talus_group_sum(part) talus_group_sum_(part, TALUS_GROUP_SIZE)

TALUS_HELPER talus_wide talus_group_sum_(TALUS_IN_LOCAL talus_wide *part, const int count) {
#ifdef TALUS_ON_CUDA
    if (count >= 32 && count <= 256 && (count & (count - 1)) == 0) { /* each warp folds it all, in registers */
        talus_wide column[8];
        talus_barrier();
        TALUS_UNROLL
        for (int row = 0; row < count / 32; row++)
            column[row] = part[32 * row + talus_item_ % 32];
        talus_barrier();
        TALUS_UNROLL
        for (int gap = 4; gap > 0; gap /= 2) {
            TALUS_UNROLL
            for (int row = 0; row < gap && gap < count / 32; row++)
                column[row] += column[row + gap];
        }
        TALUS_UNROLL
        for (int gap = 16; gap > 0; gap /= 2)
            column[0] += __shfl_xor_sync(~0U, column[0], gap);
        return column[0];
    }
#endif
    char(*const talus_shape_)[1024] = 0;
    (void)talus_shape_;
    TALUS_FOLD_(part, talus_wide_add, count);
    const talus_wide sum = part[0];
    talus_barrier();
    return sum;
}

#endif
