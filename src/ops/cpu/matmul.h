/* One thread's part of a matrix product c = a b, in f32: the loop nest that every product on the CPU goes through.
 * docs/cpu.md explains the blocking. Nothing here owns what it points to. */
#pragma once

#include "ops/cpu/blocking.h"
#include "ops/cpu/program.h"
#include "ops/cpu/walk.h"

typedef struct tl_matmul {
    const tl_blocking *blocking;
    tl_matrix a, b;
    const float *packed_b; /* all of it, as packed.h says, if the blocking is for that */
    int64_t packed_depth;
    tl_range rows, columns, depth; /* the part to do, within the extents that the blocking is for */

    /* If there is a program, element (i, j) goes through it, as element first + i * pitch + j of the node's result. */
    tl_cpu_program *program;
    int64_t first, pitch;
    /* If not, it goes to `sums`, in scratch memory whose rows have room for whole vectors. */
    tl_matrix sums;
    bool accumulates; /* it is added to them, and their elements may coincide */
} tl_matmul;

/* A multiple of 64. */
size_t tl_matmul_scratch_bytes(void);

/* Does one block of the part, counting row by row; a part may be too small to have it, which gives false. `follows`
 * says that the last block done with this `scratch` was of the same part and row, so that a may be packed already. */
bool tl_matmul_block(const tl_matmul *matmul, int64_t block, bool follows, void *scratch);
