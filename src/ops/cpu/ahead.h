/* A list of what later work will touch. Micro-kernels prefetch it between their multiply-adds, so that one core's
 * waits for memory pass while it computes. What does not fit in the list is not fetched. */
#pragma once

#include "ops/cpu/program.h"
#include "ops/cpu/walk.h"

enum { TL_MOST_AHEAD = 1024 };

typedef struct tl_ahead {
    int64_t count, taken, bytes;
    tl_lines lines[TL_MOST_AHEAD];
} tl_ahead;

static inline void tl_ahead_clear(tl_ahead *ahead) {
    ahead->count = ahead->taken = ahead->bytes = 0;
}

void tl_ahead_add(tl_ahead *ahead, const void *first, int64_t pitch_bytes, int64_t rows, int64_t bytes);
/* Nothing, if the matrix lies in such short runs that they are mostly in cache already. */
void tl_ahead_add_block(tl_ahead *ahead, const tl_matrix *matrix, tl_range rows, tl_range columns);
/* What the program loads and stores for the tile. */
void tl_ahead_add_epilogue(tl_ahead *ahead, const tl_cpu_program *program, tl_tile tile);

/* For tl_strip's `hurries`: whether so many multiply-adds are too few to fetch the list at the usual pace. */
bool tl_ahead_is_pressing(const tl_ahead *ahead, const tl_kernels *kernels, int64_t multiply_adds);
/* Gives `strip` its even share of the rest, as one of `calls` calls to come. */
void tl_ahead_share(tl_ahead *ahead, int64_t calls, tl_strip *strip);
/* Moves such a share to the end of another list. */
void tl_ahead_move(tl_ahead *ahead, int64_t calls, tl_ahead *to);
