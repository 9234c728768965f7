/* What the solvers work with on a device: memory, launches, and arithmetic on vectors of f32 or f64.
 *
 * The first failure stays in `status`. Later calls then do nothing, buffers come back empty and sums are NaN, so that
 * an algorithm reads as its mathematics and checks once. */
#pragma once

#include "kernel/compute.h"

/* Set `context`, which is borrowed, and zero the rest. It owns all the memory that it hands out. */
typedef struct tl_workspace {
    talus_context *context;
    talus_status status;
    struct json_t *profile; /* if set, an object to which each step's seconds are added, at the price of a wait */

    struct tl_extent *extents;
    int extent_count;
    size_t held_bytes;
    talus_buffer parts; /* of a sum */
    double last_mark;
} tl_workspace;

static inline bool tl_works(const tl_workspace *work) {
    return work->status == TALUS_OK;
}

static inline bool tl_is_on_cpu(const tl_workspace *work) {
    return tl_context_device(work->context)->kind == TL_CPU;
}

/* pool.c */

/* The contents are undefined. */
talus_buffer tl_take(tl_workspace *work, int32_t type, int64_t count);
/* For later work to reuse. Zeroes the buffer, and does no more to one that is not the workspace's. */
void tl_give_back(tl_workspace *work, talus_buffer *buffer);
void tl_workspace_release(tl_workspace *work);

/* workspace.c */

/* Keeps `status` if it is the first failure. */
void tl_work_note(tl_workspace *work, talus_status status);
/* Ends a step of the profile. */
void tl_work_mark(tl_workspace *work, const char *name, int64_t size);

void tl_run(tl_workspace *work, const talus_kernel_file *file, const char *name, int64_t width, int64_t height,
            const talus_argument *arguments, size_t count);
#define TL_RUN_2D(work, file, name, width, height, ...)                                                                \
    tl_run(work, file, name, width, height, (talus_argument[]){__VA_ARGS__},                                           \
           sizeof((talus_argument[]){__VA_ARGS__}) / sizeof(talus_argument))
#define TL_RUN(work, file, name, count, ...) TL_RUN_2D(work, file, name, count, 1, __VA_ARGS__)
/* The build of a file of kernels whose talus_real is `type`. */
#define TL_FOR_TYPE(file, type) ((type) == TALUS_F64 ? &file##_f64 : &(file))

/* A buffer with the host's values. On the CPU it is a view of them. */
talus_buffer tl_share(tl_workspace *work, int32_t type, int64_t count, const void *values);
void tl_write(tl_workspace *work, const talus_buffer *to, const void *values);
void tl_read(tl_workspace *work, const talus_buffer *from, void *values);
int32_t tl_read_integer(tl_workspace *work, const talus_buffer *from, int64_t index); /* 0 after a failure */
void tl_zero(tl_workspace *work, const talus_buffer *buffer);
void tl_copy(tl_workspace *work, const talus_buffer *to, const talus_buffer *from);

/* vectors.c. The vectors of a call have one type and count, and the result may be one of the operands. */

/* y = a u + b v + c w, where `w`, or both `v` and `w`, may be NULL. */
void tl_combine(tl_workspace *work, const talus_buffer *y, double a, const talus_buffer *u, double b,
                const talus_buffer *v, double c, const talus_buffer *w);
/* y = factor scales x, element by element. `x` and `y` may differ in type. `scales` has the narrower, or is NULL. */
void tl_scale_vector(tl_workspace *work, const talus_buffer *y, double factor, const talus_buffer *scales,
                     const talus_buffer *x);
double tl_dot(tl_workspace *work, const talus_buffer *u, const talus_buffer *v);
/* y += a u. Gives the new y's dot product with `v`. */
double tl_add_and_dot(tl_workspace *work, const talus_buffer *y, double a, const talus_buffer *u,
                      const talus_buffer *v);
/* x += a p, and then p = z + b p. */
void tl_step_and_turn(tl_workspace *work, const talus_buffer *x, double a, const talus_buffer *p, const talus_buffer *z,
                      double b);

static inline void tl_swap(talus_buffer *a, talus_buffer *b) {
    talus_buffer held = *a;
    *a = *b;
    *b = held;
}
