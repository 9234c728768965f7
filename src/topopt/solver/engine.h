/* The device, as the solver and the optimiser use it. After a failure every call does nothing and gives zero, so that
 * a sequence of them needs one check of `status`. An engine owns its buffers, and borrows its context. */
#pragma once

#include "core/arena.h"
#include "kernel/compute.h"
#include "topopt/kernels/arguments.kernel.h"

extern const talus_kernel_file tl_plane_kernels, tl_plane_kernels_f64, tl_solid_kernels, tl_solid_kernels_f64,
    tl_topopt_vector_kernels, tl_topopt_vector_kernels_f64, tl_topopt_design_kernels, tl_topopt_design_kernels_f64;

typedef struct tl_engine {
    talus_context *context;
    talus_dtype type; /* of its fields */
    const talus_kernel_file *elasticity, *vectors, *design;
    talus_status status;
    talus_buffer *parts, *sums; /* of talus_wide: a kernel's groups' totals, and TL_SUMS grand totals */
    tl_arena arena;
    talus_buffer **buffers;
    size_t buffer_count;
    int64_t bytes;
} tl_engine;

/* `finest` is the largest grid that it will work on. Close it whatever its status; a zeroed one may be closed too. */
void tl_engine_open(tl_engine *engine, talus_context *context, talus_dtype type, const tl_grid *finest);
void tl_engine_close(tl_engine *engine);
void tl_engine_check(tl_engine *engine, talus_status status);

/* Holds `values`, or zeros for NULL. */
talus_buffer *tl_engine_buffer(tl_engine *engine, int32_t type, int64_t count, const void *values);
talus_buffer *tl_engine_reals(tl_engine *engine, int64_t count, const double *values);
void tl_engine_write(tl_engine *engine, talus_buffer *buffer, int64_t count, const double *values);
void tl_engine_read(tl_engine *engine, const talus_buffer *buffer, int64_t count, double *values);
void tl_engine_zero(tl_engine *engine, talus_buffer *buffer);

typedef struct tl_extent {
    int x, y, z;
} tl_extent;

tl_extent tl_extent_of(const int *sizes);
tl_extent tl_items(int count);
tl_extent tl_spans(int count);                    /* the groups of a kernel that uses each_in_span */
tl_extent tl_product_groups(const tl_grid *grid); /* those of multiply_elements */

void tl_engine_launch(tl_engine *engine, const talus_kernel_file *file, const char *name, tl_extent range, int count,
                      const talus_argument *arguments);
/* `file` is a member of the engine. */
#define TL_RUN(engine, file, name, range, ...)                                                                         \
    tl_engine_launch(engine, (engine)->file, name, range,                                                              \
                     (int)(sizeof((talus_argument[]){__VA_ARGS__}) / sizeof(talus_argument)),                          \
                     (talus_argument[]){__VA_ARGS__})
#define TL_VALUE(value) talus_struct(&(value), sizeof(value))

/* Adds the parts that a launch of `groups` left, into one of the sums on the device. */
void tl_engine_add_parts(tl_engine *engine, tl_extent groups, int sum);
void tl_engine_read_sums(tl_engine *engine, double *sums);
/* Both at once, for one sum. */
double tl_engine_total(tl_engine *engine, tl_extent groups);
