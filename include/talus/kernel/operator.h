/* Operators of your own for talus_reduce and talus_scan. Include this after talus/kernel.h.
 *
 *     TALUS_OPERATOR(name, type, identity, combine);
 *
 * `type` is a number or a struct of up to 64 bytes. `combine(left, right)` is an associative helper or macro, and
 * `identity` an expression that it leaves its other argument unchanged by.
 *
 * A group takes a tile of 256 runs. Each item folds a run, 16 items fold 16 of those each, and one folds the rest. The
 * order is kept, and the brackets fall in the same places on every device. */
#ifndef TALUS_KERNEL_OPERATOR_H
#define TALUS_KERNEL_OPERATOR_H

#include <talus/kernel.h>

#define TALUS_RUN_(type) (sizeof(type) <= 4 ? 16 : sizeof(type) <= 8 ? 8 : 4)
/* Rows of 16, with a gap that spreads them over the banks of local memory. */
#define TALUS_PLACE_OF_RUN_(i) ((i) + (i) / 16)

/* A card keeps up with its memory only by loads of 16 bytes. */
#ifdef TALUS_ON_CUDA
#define TALUS_IS_WIDE_(at) ((uint64_t)(at) % 16 == 0)
#define TALUS_COPY_RUN_(type, to, from)                                                                                \
    struct __align__(16) wide_run {                                                                                    \
        type elements[TALUS_RUN_(type)];                                                                               \
    };                                                                                                                 \
    *(wide_run *)(to) = *(const wide_run *)(from)
#define TALUS_WIDE_ __align__(16)
#else
#define TALUS_IS_WIDE_(at) 1
#define TALUS_COPY_RUN_(type, to, from)                                                                                \
    for (int k = 0; k < TALUS_RUN_(type); k++)                                                                         \
    (to)[k] = (from)[k]
#define TALUS_WIDE_
#endif

/* For the last, ragged run. A GPU must unroll it to keep the run in registers; elsewhere that only slows the build. */
#ifdef TALUS_ON_CPU
#define TALUS_RAGGED_ _Pragma("GCC unroll 1")
#else
#define TALUS_RAGGED_ TALUS_UNROLL
#endif

/* clang-format off */
// NOLINTBEGIN(bugprone-macro-parentheses): these take types and names
#define TALUS_OPERATOR_HELPERS_(name, type, identity, combine) \
    TALUS_HELPER void name##_load_(type *run, TALUS_GLOBAL const type *x, int64_t first, int64_t count) { \
        if (first + TALUS_RUN_(type) <= count && TALUS_IS_WIDE_(x + first)) { \
            TALUS_COPY_RUN_(type, run, x + first); \
            return; \
        } \
        TALUS_RAGGED_ for (int k = 0; k < TALUS_RUN_(type); k++) { \
            run[k] = identity; \
            if (first + k < count) \
                run[k] = x[first + k]; \
        } \
    } \
    TALUS_HELPER void name##_store_(const type *run, TALUS_GLOBAL type *y, int64_t first, int64_t count) { \
        if (first + TALUS_RUN_(type) <= count && TALUS_IS_WIDE_(y + first)) { \
            TALUS_COPY_RUN_(type, y + first, run); \
            return; \
        } \
        TALUS_RAGGED_ for (int k = 0; k < TALUS_RUN_(type); k++) \
            if (first + k < count) \
                y[first + k] = run[k]; \
    } \
    TALUS_HELPER type name##_fold_run_(const type *run) { \
        type total = run[0]; \
        TALUS_UNROLL for (int k = 1; k < TALUS_RUN_(type); k++) \
            total = combine(total, run[k]); \
        return total; \
    } \
    TALUS_HELPER type name##_fold_row_(TALUS_IN_LOCAL const type *row) { \
        type total = row[0]; \
        for (int k = 1; k < 16; k++) \
            total = combine(total, row[k]); \
        return total; \
    } \
    TALUS_HELPER type name##_scan_row_(TALUS_IN_LOCAL type *row, type total) { \
        for (int k = 0; k < 16; k++) { \
            const type next = combine(total, row[k]); \
            row[k] = total; \
            total = next; \
        } \
        return total; \
    }

#define TALUS_OPERATOR_REDUCE_(name, type) \
    TALUS_KERNEL(name##_reduce, 256, \
                 (TALUS_VAL(int64_t, count), TALUS_IN(type, x), TALUS_OUT(type, totals))) { \
        TALUS_LOCAL type runs[TALUS_PLACE_OF_RUN_(256)], rows[16]; \
        talus_each_item_nosync(i) { \
            TALUS_WIDE_ type run[TALUS_RUN_(type)]; \
            name##_load_(run, x, (talus_group(0) * 256 + i) * TALUS_RUN_(type), count); \
            runs[TALUS_PLACE_OF_RUN_(i)] = name##_fold_run_(run); \
        } \
        talus_first(i, 16) rows[i] = name##_fold_row_(runs + TALUS_PLACE_OF_RUN_(16 * i)); \
        talus_once_nosync totals[talus_group(0)] = name##_fold_row_(rows); \
    }

/* `carries` holds what comes before each tile but the first. `x` may be `y`, so it is not marked as only read. */
#define TALUS_OPERATOR_SCAN_(name, type, identity, combine) \
    TALUS_KERNEL(name##_scan, 256, \
                 (TALUS_VAL(int64_t, count), TALUS_INOUT(type, x), TALUS_INOUT(type, y), \
                  TALUS_INOUT(type, carries), TALUS_VAL(int, is_exclusive))) { \
        TALUS_LOCAL type runs[TALUS_PLACE_OF_RUN_(256)], rows[16]; \
        TALUS_WIDE_ type TALUS_PER_ITEM(run)[TALUS_RUN_(type)]; \
        talus_each_item_nosync(i) { \
            name##_load_(talus_own(run, i), x, (talus_group(0) * 256 + i) * TALUS_RUN_(type), count); \
            runs[TALUS_PLACE_OF_RUN_(i)] = name##_fold_run_(talus_own(run, i)); \
        } \
        talus_first(i, 16) rows[i] = name##_scan_row_(runs + TALUS_PLACE_OF_RUN_(16 * i), identity); \
        talus_once_nosync { \
            type carry = identity; \
            if (talus_group(0) > 0) \
                carry = carries[talus_group(0)]; \
            name##_scan_row_(rows, carry); \
        } \
        talus_each_item(i) { \
            type total = combine(rows[i / 16], runs[TALUS_PLACE_OF_RUN_(i)]); \
            TALUS_UNROLL for (int k = 0; k < TALUS_RUN_(type); k++) { \
                const type next = combine(total, talus_own(run, i)[k]); \
                talus_own(run, i)[k] = is_exclusive ? total : next; \
                total = next; \
            } \
            name##_store_(talus_own(run, i), y, (talus_group(0) * 256 + i) * TALUS_RUN_(type), count); \
        } \
    }

/* The user's expressions are expanded where none of the names above can hide one of theirs. */
#define TALUS_OPERATOR(name, type, identity, combine) \
    typedef type name##_element_; \
    TALUS_HELPER type name##_identity_(void) { return identity; } \
    TALUS_HELPER type name##_combine_(type talus_left_, type talus_right_) { \
        return combine(talus_left_, talus_right_); \
    } \
    TALUS_OPERATOR_HELPERS_(name, name##_element_, name##_identity_(), name##_combine_) \
    TALUS_OPERATOR_REDUCE_(name, name##_element_) \
    TALUS_OPERATOR_SCAN_(name, name##_element_, name##_identity_(), name##_combine_) \
    typedef char name##_has_elements_of_64_bytes_at_most[sizeof(type) <= 64 ? 1 : -1]
// NOLINTEND(bugprone-macro-parentheses)
/* clang-format on */

#endif
