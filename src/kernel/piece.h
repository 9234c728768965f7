/* GPU programs, assembled from pieces. A piece is one kernel from an embedded source file, specialised by constants.
 * On CUDA several independent pieces can share a launch, each taking its own range of groups. */
#pragma once

#include "device/device.h"

#define TL_PROGRAM_ENTRY "talus_main"

typedef struct tl_piece {
    const char *path;        /* of the embedded source */
    const char *definitions; /* source that goes before it; its macros end with the piece */
    int64_t groups;
    int shared_bytes; /* of CUDA's dynamic shared memory */
    int buffer_count;
    bool wide;         /* some index does not fit in 32 bits */
    bool waits_itself; /* it calls talus_follow_previous_launch, which is otherwise done before it starts */
    /* A piece that sets any of these four has its launch to itself. */
    int group_size, resident; /* CUDA: items in a group, if not TL_GROUP_SIZE; groups that must fit a multiprocessor */
    int64_t repeats;          /* launches in a row, if more than one */
    tl_call call;             /* in place of any source */
} tl_piece;

static inline bool tl_piece_is_solitary(const tl_piece *piece) {
    return piece->group_size || piece->resident || piece->repeats > 1 || piece->call.run;
}

static inline bool tl_piece_is_empty(const tl_piece *piece) {
    return !piece->path && !piece->call.run;
}

static inline int64_t tl_piece_launch_count(const tl_piece *piece) {
    return piece->repeats > 1 ? piece->repeats : 1;
}

static inline tl_launch tl_piece_launch(const tl_piece *piece, tl_function *function, const tl_buffer *buffers,
                                        int count) {
    int size = piece->group_size ? piece->group_size : TL_GROUP_SIZE;
    return (tl_launch){function, piece->groups, size, piece->shared_bytes, count, buffers, true, piece->call};
}

/* Appends a whole program, whose entry takes each piece's buffers in turn. It needs no other file: a header (.h) that a
 * piece includes goes once at the top, and any other included file goes in its place. OpenCL takes one piece. A piece
 * with no path gives nothing. */
talus_status tl_assemble(const tl_device *device, talus_dtype real, const tl_piece *const *pieces, int count,
                         tl_text *source);
