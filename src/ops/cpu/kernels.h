/* The micro-kernels of one instruction set. Each is written once, in simd/, over a few vector primitives.
 * None reads or writes past a tensor's end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    TL_CACHE_LINE = 64,
    TL_MOST_LANES = 16,
    TL_MOST_TILE_ROWS = 8,
    TL_MOST_TILE_VECTORS = 4,
    TL_MOST_PANEL_VECTORS = 14,
    TL_MOST_POINTS = 6,
    TL_DOUBLE_ROWS = 6
};

/* Consecutive elements. */
typedef struct tl_run {
    int64_t offset, length;
} tl_run;

/* Cache lines, from the one at `first`. */
typedef struct tl_lines {
    const char *first, *end;
} tl_lines;

/* c = a b or c += a b, for some rows of a and a block of b that is packed: `depth` rows of whole vectors. */
typedef struct tl_strip {
    int64_t rows, depth;
    const float *a;
    /* a's elements are at a_rows[i] + a_columns[k]. A tile's worth of rows beyond the last must be readable too. */
    const int64_t *a_rows, *a_columns;
    const float *b;
    float *c; /* scratch: rows are written in whole vectors */
    const int64_t *c_rows;
    bool adds;      /* rows of c may then overlap */
    int last_lanes; /* of a row's last vector, those that are added to */

    /* For kernels that skip zeros, a is packed instead, in rows of `a_pitch`. Row i takes part in step k if bit k of
     * `masks[i]` or of `forced` is set. */
    int64_t a_pitch;
    const uint64_t *masks;
    uint64_t forced;

    /* What later work needs, to prefetch a line at a time. */
    const tl_lines *ahead;
    int64_t ahead_count;
    bool hurries; /* twice as many lines are fetched in a step, for work that is short of bandwidth */
} tl_strip;

/* One source of a pooled pixel, or of a pixel's gradient. */
typedef struct tl_link {
    int32_t offset; /* of the source's first channel, in its item */
    union {
        int32_t tap;  /* max pooling, and depthwise convolution */
        float weight; /* average pooling */
    };
} tl_link;

/* Consecutive pixels of one item. Pixel i has the links from `starts[i]` up to `starts[i + 1]`. */
typedef struct tl_pixels {
    int64_t count, channels;
    const int32_t *starts;
    const tl_link *links;
    const float *source;
    float *result;
    uint8_t *taps; /* written like `result` by max pooling, and read like `source` by its gradient */
} tl_pixels;

/* c += a b in f64. All three have room for whole tiles, of TL_DOUBLE_ROWS by TL_MOST_LANES. */
typedef struct tl_double_block {
    int64_t rows, columns, depth;
    const double *a, *b;
    double *c;
    int64_t a_row_pitch, a_column_pitch, pitch; /* the last of b and c */
} tl_double_block;

/* A square of pixels to be transformed into another, for a whole number of vectors of channels. */
typedef struct tl_patch {
    const float *const *from; /* each pixel, row by row, less `offset` */
    int64_t offset;
    float *to;
    int64_t row_pitch, pitch; /* of `to` */
    int64_t channels;
    int64_t gap; /* left in `to` after every TL_MOST_LANES channels */
} tl_patch;

typedef void tl_transform(const tl_patch *patch);

/* For one number of points; see ops/product/winograd/problem.h. The last two go by the side of the other square. */
typedef struct tl_transforms {
    tl_transform *spread, *evaluate[TL_MOST_POINTS], *collect[TL_MOST_POINTS];
} tl_transforms;

typedef struct tl_kernels {
    int lanes;
    int tile_vectors, panel_vectors; /* the widest b of `multiply` and of `multiply_nonzeros` */
    /* Both are indexed by b's width in vectors, less one. */
    void (*multiply[TL_MOST_TILE_VECTORS])(const tl_strip *strip);
    void (*multiply_nonzeros[TL_MOST_PANEL_VECTORS])(const tl_strip *strip);

    /* Row i of `to` is the runs at `from + rows[i]`, one after another, then zeros up to `pitch`, which is their
     * length in whole vectors. */
    void (*pack)(float *to, int64_t pitch, const float *from, const int64_t *rows, int64_t row_count,
                 const tl_run *runs, int64_t run_count);
    /* The same, from columns that are contiguous and `from_pitch` apart. */
    void (*pack_transposed)(float *to, int64_t pitch, const float *from, int64_t from_pitch, int64_t row_count,
                            int64_t column_count);
    /* Of packed rows. */
    void (*mark_nonzeros)(uint64_t *masks, const float *packed, int64_t pitch, int64_t row_count);
    bool (*are_finite)(const float *packed, int64_t count);

    /* sums[j] = the sum over i of from[i * pitch + j]. */
    void (*sum_rows)(float *sums, const float *from, int64_t pitch, int64_t row_count, int64_t column_count);

    void (*pool_max)(const tl_pixels *pixels);
    void (*pool_max_gradient)(const tl_pixels *pixels);
    void (*pool_weighted)(const tl_pixels *pixels);

    /* Depthwise convolution, with rows of whole vectors for the taps; and its weights' gradient, which reads `result`.
     */
    void (*weigh_taps)(const tl_pixels *pixels, const float *weights, int64_t pitch);
    void (*correlate_taps)(const tl_pixels *pixels, float *sums, int64_t pitch);

    void (*multiply_doubles)(const tl_double_block *block);
    tl_transforms transforms[2]; /* of four points, and of six */
} tl_kernels;

static inline int64_t tl_tile_width(const tl_kernels *kernels) {
    return (int64_t)kernels->tile_vectors * kernels->lanes;
}

extern const tl_kernels tl_kernels_generic, tl_kernels_avx2, tl_kernels_avx512, tl_kernels_neon;
