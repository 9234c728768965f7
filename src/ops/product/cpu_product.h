/* A product made ready for the CPU's loop nest: cpu_prepare.c fills it in, in the plan's arena, and cpu.c runs it. */
#pragma once

#include "ops/cpu/packed.h"
#include "ops/product/cpu_scatter.h"

typedef struct tl_cpu_product {
    const tl_product_params *params;
    tl_product_layout layout;
    tl_split split;
    const tl_cpu_epilogue *epilogue;
    const tl_kernels *kernels;
    tl_blocking blockings[2]; /* without and with skipping zeros */
    double break_even;        /* zeros are skipped if less than this share of a is not zero */
    tl_scattering scattering;
    int64_t frame_bands; /* how many a thread scatters into its frame at once */
    tl_keeping packed;   /* of size 0, unless b is packed beforehand */
    /* Scratch memory, in floats: the packed b, the padded x, the epilogue's sums, the sums of each part of the depth,
     * and then each thread's own. */
    int64_t packed_size, sums_size, padded_size, partial_pitch, partial_size, thread_size;
} tl_cpu_product;

int64_t tl_cpu_product_pieces(const tl_cpu_product *p, const tl_blocking *blocking);
void tl_cpu_product_run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch);

/* The kernels that are to multiply it in bf16, or NULL. */
const tl_narrow_kernels *tl_product_narrows(const tl_site *site);
