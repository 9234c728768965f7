/* The vector routines that epilogues are made of, for one `real` and one instruction set. */
#pragma once

#include "ir/scalar.h"

#include <stdbool.h>
#include <stdint.h>

/* Routines take this many elements at a time. */
enum { TL_ROUTINE_LANES = 16 };

#define TL_COUNT_CODE(name, operands, formula) TL_COUNTED_##name,
enum { TL_SCALAR_FUNCTIONS(TL_COUNT_CODE) TL_FUNCTION_COUNT };
#undef TL_COUNT_CODE

/* The codes of routines go on from those of the scalar functions. */
enum {
    TL_COPY = TL_RANDOM + 1 + TL_FUNCTION_COUNT,
    TL_MULTIPLY_ADD,      /* a * b + c */
    TL_MULTIPLY_SUBTRACT, /* a * b - c */
    TL_SUBTRACT_PRODUCT,  /* c - a * b */
    TL_RECTIFIED_ADD,
    TL_RECTIFIED_MULTIPLY_ADD,
    TL_ROUTINE_COUNT
};

/* Rows of reals, `pitch` elements apart. A scalar is TL_ROUTINE_LANES copies of itself, with a `pitch` of 0. */
typedef struct tl_rows {
    void *data;
    int64_t pitch;
    bool is_scalar;
} tl_rows;

/* `out` may be one of the operands, but may not overlap one otherwise. Unused operands are valid too. */
typedef void tl_routine(const tl_rows *out, const tl_rows *a, const tl_rows *b, const tl_rows *c, int64_t rows,
                        int64_t columns);

/* `count` adjacent units of one item at one step of an LSTM; see ops/lstm/params.h. */
typedef struct tl_cells {
    int64_t count, units;
    const float *sums; /* of the recurrent product; gates are `count` apart here, and `units` apart elsewhere */
    const float *gates, *before;
    float *state, *hidden; /* written forwards; backwards they are read, and `hidden` is its gradient */
    float *new_gates;      /* the activations forwards, and the gradient backwards */
    float *passed_on;      /* a copy of what the next step multiplies */
    float *of_state;       /* backwards: replaced by the gradient of `before` */
} tl_cells;

typedef struct tl_routines {
    tl_routine *of_code[TL_ROUTINE_COUNT];
    /* Conversions of `count` elements, as tl_convert does them. `from`'s elements are `stride` apart. */
    void (*load)(void *reals, const void *from, int dtype, int64_t stride, int64_t count);
    void (*store)(void *to, int dtype, const void *reals, int64_t count);
    /* Adds each column's sum to its place in `totals`. */
    void (*add_rows)(void *totals, const tl_rows *from, int64_t rows, int64_t columns);
    /* tl_random_uniform at `count` elements, from `first`. */
    void (*random)(void *reals, const int64_t *counters, uint32_t stream, int64_t first, int64_t count);
    void (*advance_cells)(const tl_cells *cells), (*retrace_cells)(const tl_cells *cells);
} tl_routines;

extern const tl_routines tl_routines_f64, tl_routines_generic, tl_routines_avx2, tl_routines_avx512, tl_routines_neon;
