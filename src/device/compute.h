/* What a GPU's back end does for programs of several kernels, with values among their arguments (talus/compute.h). */
#pragma once

#include "device/device.h"

typedef struct tl_module tl_module; /* a loaded program */
typedef struct tl_entry tl_entry;   /* one of its kernels; any number of streams may launch it at once */
typedef struct tl_event tl_event;

typedef struct tl_grid_launch {
    tl_entry *entry;
    uint32_t groups[3], group_size[3];
    int argument_count;
    void **arguments;     /* a pointer to each */
    const size_t *sizes;  /* of each */
    bool may_start_early; /* as in tl_launch */
} tl_grid_launch;

/* Each release accepts NULL. */
typedef struct tl_compute_calls {
    /* Its events can be timed. On CUDA it borrows `handle`, if that is not NULL. */
    talus_status (*open_stream)(tl_device *device, void *handle, tl_stream **stream);
    void *(*cuda_stream)(tl_stream *stream); /* NULL on OpenCL */
    talus_status (*zero)(tl_stream *stream, tl_buffer buffer, size_t offset, size_t bytes);
    talus_status (*copy)(tl_stream *stream, tl_buffer to, size_t to_offset, tl_buffer from, size_t from_offset,
                         size_t bytes);

    talus_status (*load)(tl_device *device, const tl_text *binary, tl_module **module);
    void (*unload)(tl_device *device, tl_module *module);
    /* `most_items` is the largest group with which the kernel can run. */
    talus_status (*open_entry)(tl_device *device, tl_module *module, const char *name, tl_entry **entry,
                               int *most_items);
    void (*release_entry)(tl_device *device, tl_entry *entry);
    talus_status (*launch)(tl_stream *stream, const tl_grid_launch *launch);
    /* NULL on OpenCL. Records, and does not run, what `work` gives the stream. */
    talus_status (*record)(tl_stream *stream, talus_status (*work)(tl_stream *stream, const void *state),
                           const void *state, tl_recording **recording);

    talus_status (*record_event)(tl_stream *stream, tl_event **event);
    talus_status (*wait_for_event)(tl_device *device, tl_event *event);
    talus_status (*follow_event)(tl_stream *stream, tl_event *event);
    talus_status (*seconds_between)(tl_device *device, tl_event *start, tl_event *end, double *seconds); /* both past */
    void (*release_event)(tl_device *device, tl_event *event);
} tl_compute_calls;
