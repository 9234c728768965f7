/* An epilogue bound to one run's buffers, for kernels that apply it to many tiles. Binding evaluates the terms that
 * are the same for every element, follows each selection that they decide, and turns the rest into calls of vector
 * routines. A program lives on its thread's stack, and owns nothing. */
#pragma once

#include "ops/cpu/epilogue.h"
#include "ops/cpu/routines.h"

struct tl_cpu_epilogue {
    const tl_node *node;
    const tl_routines *routines;
    talus_dtype real;
};

/* Elements first + row * pitch + column of a node's result. */
typedef struct tl_tile {
    int64_t first, pitch;
    int64_t rows, columns;
} tl_tile;

typedef struct tl_instruction {
    int code; /* a tl_code, or a routine's */
    int term; /* what it computes */
    int arguments[3];
    int temporary; /* where the term goes, unless it has an `output` or is a load that can be read in place */
    int output;    /* the node's output that it writes directly, or -1 */
    bool may_stay; /* a load of `real` that no store overwrites while it is needed */
} tl_instruction;

/* A tensor that is loaded or stored at the index of each element, and so is worth prefetching. */
typedef struct tl_element_stream {
    const char *data;
    int64_t element_size;
} tl_element_stream;

enum { TL_MAX_STREAMS = 6 };

typedef struct tl_cpu_program {
    const tl_cpu_epilogue *epilogue;
    void *const *buffers;
    int instruction_count, store_count, stream_count;
    int pass_count;   /* over a tile: the instructions that are not loads, and one for the stores that are left */
    int64_t capacity; /* elements of each temporary */
    tl_instruction instructions[TL_MAX_TERMS];
    tl_rows places[TL_MAX_TERMS]; /* of each term, for the part of a tile in hand */
    struct tl_store {
        int term, output;
        int64_t sum;          /* of a summed output, where its columns start in `sums` */
    } stores[TL_MAX_OUTPUTS]; /* those left for the end */
    tl_element_stream streams[TL_MAX_STREAMS];
    int64_t lookahead; /* if not 0, tiles are contiguous, and the one so many elements on is prefetched */
    float *sums;       /* see sums.h */
    _Alignas(64) double scalars[TL_MAX_TERMS][TL_ROUTINE_LANES];
    _Alignas(64) double temporaries[TL_MAX_TERMS * TL_ROUTINE_LANES];
} tl_cpu_program;

void tl_cpu_program_bind(tl_cpu_program *program, const tl_cpu_epilogue *epilogue, void *const *buffers);

/* `result` holds the tile as `real`, in rows that are `result_pitch` elements apart. It is NULL for a map. */
void tl_cpu_program_run(tl_cpu_program *program, tl_tile tile, const void *result, int64_t result_pitch);
