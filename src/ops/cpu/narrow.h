/* Products of f32 tensors whose operands are rounded to bf16 as they are packed, for processors that multiply those
 * faster. Sums stay f32. Two neighbours along the depth share a word, and the depth is padded with zeros. */
#pragma once

#include "core/os/team.h"
#include "device/device.h"
#include "ops/cpu/walk.h"

enum { TL_NARROW_STEP = 32 /* of the depth, and of a's rows */ };

typedef struct tl_narrow_kernels {
    const char *name;
    /* Each takes rows of whole vectors, `pitch` floats long. One gives rows of a, and the other of b, in pairs. */
    void (*narrow_rows)(float *to, const float *from, int64_t pitch, int64_t rows);
    void (*pair_rows)(float *to, const float *from, int64_t pitch, int64_t rows);
    /* As tl_kernels has them; but a's rows are `a_pitch` words apart, and readable to a multiple of the step. */
    void (*multiply[TL_MOST_TILE_VECTORS])(const tl_strip *strip);
    void (*begin)(void), (*end)(void); /* around a thread's multiplying, if not NULL */
} tl_narrow_kernels;

extern const tl_narrow_kernels tl_narrow_dots, tl_narrow_tiles;

/* NULL if the processor has none. */
const tl_narrow_kernels *tl_narrow_kernels_of(const tl_device *device);

/* The words that a depth takes. */
int64_t tl_narrow_words(int64_t depth);
/* As tl_pack_block, for up to TL_LAYER_DEPTH columns. */
void tl_pack_narrow(const tl_narrow_kernels *narrow, const tl_kernels *kernels, bool is_b, float *to,
                    const tl_matrix *matrix, tl_range rows, tl_range columns);
