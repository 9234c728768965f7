/* The data form of a product on the CPU, where windows overlap or skip: each pixel's taps are added into a frame of
 * scratch memory, so no zero is multiplied whatever the stride. A frame holds some whole items, or a band of a large
 * one. Nothing here owns what it points to. */
#pragma once

#include "ops/product/cpu_layout.h"

typedef struct tl_scattering {
    const tl_product_params *params;
    const tl_product_layout *layout;
    int64_t channels; /* of one group, those that a frame has */
} tl_scattering;

typedef struct tl_scatter_job {
    tl_matmul matmul; /* with the group's a and b, and a blocking for tl_scatter_extents */
    tl_range bands;   /* counted over all items: one band, or whole items */
    int64_t group, first_channel;
    tl_cpu_program *program;
    float *frame;
    void *scratch; /* the matmul's */
} tl_scatter_job;

/* For jobs of up to `bands` bands: the floats of a frame, and the largest matrix product. */
int64_t tl_scatter_frame_size(const tl_scattering *s, int64_t bands);
tl_extents tl_scatter_extents(const tl_scattering *s, int64_t bands);

/* Sums a frame, and sends it through the epilogue. */
void tl_scatter(const tl_scattering *s, const tl_scatter_job *job);
