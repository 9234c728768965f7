/* The body of ops/cpu/routines.h, in loops that the compiler vectorises. The includer defines the type `real` and
 * REAL_DTYPE, and initialises a table with ROUTINES. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "core/random.h"
#include "ir/counters.h"
#include "ops/cpu/routines.h"

#include <string.h>
#include <tgmath.h>

#ifndef TALUS_REAL_F64
#include "ops/cpu/simd/elementary.inc.h"
#undef exp
#undef expm1
#undef log
#undef log1p
#undef tanh
#undef erf
#undef sin
#undef cos
#define exp vector_exp
#define expm1 vector_expm1
#define log vector_log
#define log1p vector_log1p
#define tanh vector_tanh
#define erf vector_erf
#define sin(x) turned_sine(x, 0)
#define cos(x) turned_sine(x, 0.25)
#endif

#include "ops/cpu/simd/lstm.inc.h"

typedef real formula_of(real a, real b, real c);

#define INLINE static inline __attribute__((always_inline))

/* Bit i of `scalars` says that operand i is one. It is a constant, so each mixture gets a loop of its own. */
INLINE void apply_lanes(formula_of *formula, int scalars, real *out, const real *const *from, const real *scalar,
                        int64_t first) {
#pragma omp simd
    for (int64_t i = 0; i < TL_ROUTINE_LANES; i++)
        out[i] = formula(scalars & 1 ? scalar[0] : from[0][first + i], scalars & 2 ? scalar[1] : from[1][first + i],
                         scalars & 4 ? scalar[2] : from[2][first + i]);
}

INLINE void apply_wide_rows(formula_of *formula, int scalars, tl_rows out, tl_rows a, tl_rows b, tl_rows c,
                            int64_t rows, int64_t columns) {
    const real *from[3] = {a.data, b.data, c.data};
    const real scalar[3] = {scalars & 1 ? *from[0] : 0, scalars & 2 ? *from[1] : 0, scalars & 4 ? *from[2] : 0};
    int64_t last = columns - TL_ROUTINE_LANES;
    for (int64_t row = 0; row < rows; row++) {
        real *to = (real *)out.data + row * out.pitch;
        from[0] = (real *)a.data + row * a.pitch;
        from[1] = (real *)b.data + row * b.pitch;
        from[2] = (real *)c.data + row * c.pitch;
        /* The last lanes may overlap those before. They are computed first, in case the routine works in place. */
        real end[TL_ROUTINE_LANES];
        apply_lanes(formula, scalars, end, from, scalar, last);
        for (int64_t i = 0; i < last; i += TL_ROUTINE_LANES)
            apply_lanes(formula, scalars, to + i, from, scalar, i);
#pragma omp simd
        for (int i = 0; i < TL_ROUTINE_LANES; i++)
            to[last + i] = end[i];
    }
}

INLINE void apply_narrow_rows(formula_of *formula, tl_rows out, tl_rows a, tl_rows b, tl_rows c, int64_t rows,
                              int64_t columns) {
    for (int64_t row = 0; row < rows; row++) {
        real *to = (real *)out.data + row * out.pitch;
        const real *x = (real *)a.data + row * a.pitch, *y = (real *)b.data + row * b.pitch,
                   *z = (real *)c.data + row * c.pitch;
#pragma omp simd simdlen(4)
        for (int64_t i = 0; i < columns; i++)
            to[i] = formula(x[i], y[i], z[i]);
    }
}

INLINE void apply_rows(formula_of *formula, int arity, tl_rows out, tl_rows a, tl_rows b, tl_rows c, int64_t rows,
                       int64_t columns) {
    if (columns < TL_ROUTINE_LANES) {
        apply_narrow_rows(formula, out, a, b, c, rows, columns);
        return;
    }
    /* Binding folds a term whose operands are all scalars, but for a copy. */
    int given = a.is_scalar | (arity > 1 && b.is_scalar) << 1 | (arity > 2 && c.is_scalar) << 2;
#if defined(__SANITIZE_ADDRESS__)
    apply_wide_rows(formula, given, out, a, b, c, rows, columns); /* one instrumented loop compiles much sooner */
#else
#define MIXTURE(scalars)                                                                                               \
    if ((scalars) < 1 << arity && (scalars) == given)                                                                  \
    apply_wide_rows(formula, scalars, out, a, b, c, rows, columns)
    MIXTURE(0);
    MIXTURE(1);
    MIXTURE(2);
    MIXTURE(3);
    MIXTURE(4);
    MIXTURE(5);
    MIXTURE(6);
#endif
}

#define EACH_ROUTINE(X)                                                                                                \
    TL_SCALAR_FUNCTIONS(X)                                                                                             \
    X(COPY, 1, a)                                                                                                      \
    X(MULTIPLY_ADD, 3, (a) * (b) + c)                                                                                  \
    X(MULTIPLY_SUBTRACT, 3, (a) * (b) - (c))                                                                           \
    X(SUBTRACT_PRODUCT, 3, c - a * b)                                                                                  \
    X(RECTIFIED_ADD, 2, formula_RELU(a + b, 0, 0))                                                                     \
    X(RECTIFIED_MULTIPLY_ADD, 3, formula_RELU((a) * (b) + c, 0, 0))

#define DEFINE_ROUTINE(name, operands, formula)                                                                        \
    INLINE real formula_##name(real a, real b, real c) {                                                               \
        (void)b, (void)c;                                                                                              \
        return formula;                                                                                                \
    }                                                                                                                  \
    static void routine_##name(const tl_rows *out, const tl_rows *a, const tl_rows *b, const tl_rows *c, int64_t rows, \
                               int64_t columns) {                                                                      \
        apply_rows(formula_##name, operands, *out, *a, *b, *c, rows, columns);                                         \
    }
EACH_ROUTINE(DEFINE_ROUTINE)

INLINE void add_columns(real *totals, const real *from, int64_t pitch, int64_t rows, int width) {
    real sums[TL_ROUTINE_LANES] = {0};
    for (int64_t row = 0; row < rows; row++) {
#pragma omp simd
        for (int i = 0; i < width; i++)
            sums[i] += from[row * pitch + i];
    }
#pragma omp simd
    for (int i = 0; i < width; i++)
        totals[i] += sums[i];
}

static void add_rows(void *totals, const tl_rows *from, int64_t rows, int64_t columns) {
    real *to = totals;
    const real *data = from->data;
    int64_t i = 0, step = !from->is_scalar;
    for (; i + TL_ROUTINE_LANES <= columns; i += TL_ROUTINE_LANES)
        add_columns(to + i, data + i * step, from->pitch, rows, TL_ROUTINE_LANES);
    for (; i < columns; i++)
        add_columns(to + i, data + i * step, from->pitch, rows, 1);
}

static void load_strided(real *to, const void *from, talus_dtype dtype, int64_t stride, int64_t count) {
    if (dtype == REAL_DTYPE) {
        for (int64_t i = 0; i < count; i++)
            to[i] = ((const real *)from)[i * stride];
    } else if (dtype == TALUS_U8) {
        for (int64_t i = 0; i < count; i++)
            to[i] = ((const uint8_t *)from)[i * stride];
    } else {
        for (int64_t i = 0; i < count; i++)
            to[i] = (real)tl_element_get(from, dtype, i * stride);
    }
}

static void load_reals(void *reals, const void *from, int dtype, int64_t stride, int64_t count) {
    real *to = reals;
    if (stride == 0) {
        real value;
        load_strided(&value, from, (talus_dtype)dtype, 0, 1);
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            to[i] = value;
    } else if (stride != 1) {
        load_strided(to, from, (talus_dtype)dtype, stride, count);
    } else if (dtype == REAL_DTYPE) {
        memcpy(to, from, (size_t)count * sizeof(real));
    } else if (dtype == TALUS_U8) {
#pragma omp simd simdlen(16)
        for (int64_t i = 0; i < count; i++)
            to[i] = ((const uint8_t *)from)[i];
    } else if (dtype == TALUS_BF16) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            to[i] = tl_from_bf16(((const uint16_t *)from)[i]);
    } else {
        tl_convert(to, REAL_DTYPE, from, (talus_dtype)dtype, count);
    }
}

static inline uint8_t saturated_byte(real value) {
    real positive = value > 0 ? value : 0;
    return (uint8_t)(int)rint(positive < 255 ? positive : 255);
}

static void store_reals(void *to, int dtype, const void *reals, int64_t count) {
    const real *from = reals;
    if (dtype == TALUS_U8) {
#pragma omp simd simdlen(16)
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = saturated_byte(from[i]);
    } else if (dtype == TALUS_BF16) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)to)[i] = tl_to_bf16((float)from[i]);
    } else {
        tl_convert(to, (talus_dtype)dtype, from, REAL_DTYPE, count);
    }
}

static void draw_reals(void *reals, const int64_t *counters, uint32_t stream, int64_t first, int64_t count) {
    enum { BLOCKS = 16, DRAWS = 4 * BLOCKS };
    uint64_t seed = (uint64_t)counters[TL_COUNTER_SEED], step = (uint64_t)counters[TL_COUNTER_BATCH];
    for (int64_t done = 0; done < count;) {
        uint64_t block = (uint64_t)(first + done) / 4;
        uint32_t words[DRAWS];
        for (uint64_t i = 0; i < BLOCKS; i++) {
            talus_random_block drawn = tl_random_words(seed, stream, step, block + i);
            for (uint64_t j = 0; j < 4; j++)
                words[4 * i + j] = drawn.word[j];
        }
        int64_t skipped = (first + done) % 4, taken = tl_min(DRAWS - skipped, count - done);
#pragma omp simd
        for (int64_t i = 0; i < taken; i++)
            ((real *)reals)[done + i] = talus_unit_interval(words[skipped + i]);
        done += taken;
    }
}

#define LIST_ROUTINE(name, operands, formula) [TL_##name] = routine_##name,
#define ROUTINES                                                                                                       \
    {                                                                                                                  \
        .of_code = {EACH_ROUTINE(LIST_ROUTINE)}, .load = load_reals, .store = store_reals, .add_rows = add_rows,       \
        .random = draw_reals, .advance_cells = advance_cells, .retrace_cells = retrace_cells                           \
    }
