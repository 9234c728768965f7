/* A device: what it is, and one small table of calls for memory, streams, programs and launches.
 * Devices belong to the process-wide list and are never freed. Any thread may make any call; a stream is used by one
 * thread at a time. */
#pragma once

#include "core/text.h"

/* The items in a group of a plan's kernels. A GPU must be able to run every kernel so. */
enum { TL_GROUP_SIZE = 256 };

typedef enum tl_device_kind { TL_CPU, TL_CUDA, TL_OPENCL } tl_device_kind;

/* The vector instructions that CPU kernels may use: the best that the chip has, or TALUS_ISA's. */
typedef enum tl_isa { TL_ISA_GENERIC, TL_ISA_AVX2, TL_ISA_AVX512, TL_ISA_NEON } tl_isa;

/* On the CPU and on CUDA, `handle` is the address. A zeroed tl_buffer is none, and may be released. */
typedef struct tl_buffer {
    void *handle;
    size_t bytes;
} tl_buffer;

typedef struct tl_device tl_device;
typedef struct tl_stream tl_stream;       /* work on it runs in order */
typedef struct tl_function tl_function;   /* a loaded kernel; any number of streams may launch it at once */
typedef struct tl_recording tl_recording; /* launches to replay: a CUDA graph */

/* Queues a library's kernels. It is called with the device's context entered, perhaps while a recording is made. */
typedef struct tl_call {
    talus_status (*run)(const void *state, tl_stream *stream, const tl_buffer *buffers);
    const void *state;
} tl_call;

/* A one-dimensional launch of a kernel whose arguments are all buffers. */
typedef struct tl_launch {
    tl_function *function;
    int64_t groups;
    int group_size;
    int shared_bytes; /* CUDA's dynamic shared memory */
    int buffer_count;
    const tl_buffer *buffers;
    /* The kernel itself waits for the one before it (griddepcontrol), so it may be started early. A device that
     * cannot do so ignores this. */
    bool may_start_early;
    tl_call call; /* if set, made in place of the kernel */
} tl_launch;

/* A tensor of 16-bit elements, and the box of it that Hopper's copy engine takes at once. Axes are fastest first. The
 * box is 128 bytes wide, and lands in shared memory with its 16-byte chunks swizzled. */
typedef struct tl_tensor_box {
    void *address;
    int rank;
    uint64_t extents[5], stride_bytes[4]; /* the strides are those of the axes after the first */
    uint32_t box[5];
    /* If not 0, the box is instead this many positions, walked over the axes between the first and the last, in
     * `steps`, from `lower` to the last place plus `upper`. */
    uint32_t positions;
    int lower[3], upper[3];
    uint32_t steps[5];
} tl_tensor_box;

enum { TL_TENSOR_MAP_BYTES = 128 };

typedef struct tl_backend {
    /* Contents are undefined, and aligned to the device's `alignment`. Gives TALUS_OUT_OF_MEMORY with both sizes. */
    talus_status (*allocate)(tl_device *device, size_t bytes, tl_buffer *buffer);
    void (*release)(tl_device *device, tl_buffer buffer);
    size_t (*available_bytes)(tl_device *device);

    talus_status (*open_stream)(tl_device *device, tl_stream **stream);
    void (*close_stream)(tl_stream *stream); /* waits for its work; accepts NULL */
    talus_status (*wait)(tl_stream *stream);
    /* Ordered with the stream's work. On return `host` may be reused (upload) or read (download). */
    talus_status (*upload)(tl_stream *stream, tl_buffer to, size_t offset, const void *host, size_t bytes);
    talus_status (*download)(tl_stream *stream, void *host, tl_buffer from, size_t offset, size_t bytes);
    talus_status (*zero)(tl_stream *stream, tl_buffer buffer);
    /* NULL on the CPU. Copies on `stream` what `side` has been given to upload; its later uploads wait for that. */
    talus_status (*hand_over)(tl_stream *stream, tl_buffer to, tl_stream *side, tl_buffer from, size_t bytes);

    /* NULL on the CPU, whose kernels are compiled with the library. `compile` appends to `binary`, and may run on
     * many threads at once. `shared_bytes` is the most that the function will be launched with. */
    talus_status (*compile)(tl_device *device, const char *source, tl_text *binary);
    talus_status (*load)(tl_device *device, const tl_text *binary, const char *entry, int shared_bytes,
                         tl_function **function);
    void (*unload)(tl_device *device, tl_function *function); /* accepts NULL */
    talus_status (*launch)(tl_stream *stream, const tl_launch *launch);

    /* NULL except on CUDA. `record` runs nothing, and keeps nothing of `launches`. */
    talus_status (*record)(tl_stream *stream, const tl_launch *launches, int count, tl_recording **recording);
    talus_status (*replay)(tl_stream *stream, tl_recording *recording);
    void (*release_recording)(tl_device *device, tl_recording *recording); /* accepts NULL */
    /* Runs the launches, waits, and gives the time of each. */
    talus_status (*time)(tl_stream *stream, const tl_launch *launches, int count, double *seconds);
    /* Where `has_warpgroups`: writes the TL_TENSOR_MAP_BYTES that describe `box` to a kernel. */
    talus_status (*map_tensor)(tl_device *device, const tl_tensor_box *box, void *map);

    const struct tl_compute_calls *compute; /* device/compute.h; NULL on the CPU */
} tl_backend;

struct tl_device {
    const tl_backend *backend;
    tl_device_kind kind;
    char name[16];      /* as --device takes it: "cpu", "cuda:0", "opencl:1" */
    char model[128];    /* "NVIDIA H100 80GB HBM3" */
    char compiler[384]; /* all but the source that decides a binary: compiler, version, target and options */
    int processors;     /* multiprocessors or compute units; on the CPU, the threads that affinity and cgroups allow */
    size_t memory_bytes;
    size_t alignment;
    int max_group_size;
    int shared_bytes; /* the most that one group may use */
    bool has_f64;
    bool has_warpgroups; /* kernels are compiled for sm_90a */
    bool only_compiles;  /* a stand-in for a card */
    int cuda_arch;       /* what kernels are compiled for: 90 is sm_90 */
    tl_isa isa;
    bool has_bf16, has_bf16_tiles; /* of a CPU: AVX-512 BF16, and AMX too */
    size_t l1_bytes, l2_bytes;     /* one CPU core's data caches */
};

/* `name` is "auto", "cpu", "cuda[:N]" or "opencl[:N]"; NULL means TALUS_DEVICE, else "auto". Each step that "auto"
 * takes down the ladder is explained to `notices`. A named device is never swapped: it gives TALUS_NO_DEVICE. */
talus_status tl_device_open(const char *name, const tl_notices *notices, tl_device **device);

/* For a `*device`, opened as `name`, that cannot do a job for the reason in the thread's message. If "auto" chose it,
 * replaces it by the next on the ladder and explains that. Otherwise gives TALUS_NO_DEVICE and keeps the message. */
talus_status tl_device_step_down(const char *name, const tl_notices *notices, tl_device **device);

/* The first OpenCL device that is the host's own processor. */
talus_status tl_device_open_opencl_processor(tl_device **device);

/* A stand-in for a card of architecture `arch`, on which only `compile` works. It needs NVRTC, but no driver. */
talus_status tl_device_open_cuda_compiler(int arch, tl_device **device);
