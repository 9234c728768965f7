/* What the library's own files need beyond talus/compute.h, whose calls they use as any program does.
 *
 * The build compiles each NAME.kernels.c under src/ as a file of the public dialect, and each NAME.real.kernels.c a
 * second time with talus_real as double. Such a file may include any *.kernel.h. */
#pragma once

#include "core/os/team.h"
#include "device/device.h"

#include <talus/compute.h>

/* One that is filled in by hand is a view of memory that somebody else holds, and is not destroyed. */
struct talus_buffer {
    tl_device *device;
    tl_buffer memory;
    size_t offset; /* in bytes */
    int32_t type;
    int64_t count;
    bool owns_memory;
};

/* A context on an open device. It borrows `stream`, or makes its own if that is NULL. `threads` may be 0, for all. */
talus_status tl_context_on(tl_device *device, tl_stream *stream, int threads, talus_context **context);
tl_device *tl_context_device(const talus_context *context);
tl_stream *tl_context_stream(const talus_context *context);

/* A kernel of one of the library's files, whose program the context builds at first use, and keeps. A device that
 * cannot build it gives TALUS_NO_DEVICE. On one that only compiles, the kernel cannot be launched. */
talus_status tl_context_kernel(talus_context *context, const talus_kernel_file *file, const char *name,
                               const talus_kernel **kernel);

/* The same for a program from the library's own text, which may include any embedded file. */
talus_status tl_context_program(talus_context *context, const char *source, const talus_program **program);

/* A TALUS_RAW view of working memory that the context keeps. It lasts until the next such call, or if a sequence is
 * being recorded, as long as the context. */
talus_status tl_context_scratch(talus_context *context, int64_t bytes, talus_buffer *view);

/* Launches with no context, and so on buffers alone. On a GPU this may be part of a tl_call. On the CPU it runs the
 * calling thread's share of the range, and `stream` is not used; elsewhere `team` is not. */
talus_status tl_launch_bare(tl_stream *stream, const tl_team *team, const talus_kernel *kernel, int rank,
                            const int64_t *range, int argument_count, const talus_argument *arguments);

/* The number in a talus_wide that was read from `device`. */
double tl_wide_value(const tl_device *device, const void *wide);
