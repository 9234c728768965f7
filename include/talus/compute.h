/* Runs kernels, written in the dialect of kernel.h, on any device. docs/kernels.md is the guide; talus.h's rules hold.
 *
 * A context is a device and a stream of work on it, which runs in order, and perhaps after the call has returned. One
 * thread at a time uses a context. Buffers and programs serve every context of their device, from any thread, and may
 * outlive the one that made them. */
#ifndef TALUS_COMPUTE_H
#define TALUS_COMPUTE_H

#include <talus/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct talus_context talus_context;
typedef struct talus_buffer talus_buffer;           /* an array on a device */
typedef struct talus_kernel_file talus_kernel_file; /* what TALUS_KERNEL_FILE defines */
typedef struct talus_program talus_program;         /* kernels that are ready for one device */
typedef struct talus_kernel talus_kernel;           /* one of them; it belongs to its program */
typedef struct talus_event talus_event;             /* a point in a context's work */
typedef struct talus_sequence talus_sequence;       /* recorded work */

/* A `type` here is a talus_dtype, or this: structs, or memory that any parameter may take. It is counted in bytes. */
enum { TALUS_RAW = 100 };

/* ---- Contexts ---- */

typedef struct talus_context_options {
    size_t size;
    const char *device; /* "auto", "cpu", "cuda[:N]" or "opencl[:N]"; default TALUS_DEVICE, else "auto" */
    int64_t threads;    /* on the CPU; default all that the process may use */
    int64_t check;      /* if not 0, or if TALUS_CHECK is 1: launches fail at an access out of range, or a race */
    int64_t timed;      /* if not 0, each launch waits for its end, and is timed */
    void *cuda_stream;  /* a CUstream of the primary context to work on; CUDA's legacy default stream is (void *)1 */
    void (*on_notice)(const char *message, void *user);
    void *user;
} talus_context_options;

typedef struct talus_context_info {
    size_t size;
    const char *device; /* "cuda:0"; this and `model` last for ever */
    const char *model;
    int64_t processors; /* multiprocessors, compute units or threads */
    int64_t memory_bytes;
    int64_t local_bytes; /* the most that a group may use */
    int64_t max_group_size;
    int64_t has_f64;
    void *cuda_stream; /* NULL on other devices */
} talus_context_info;

TALUS_API talus_status talus_context_open(const talus_context_options *options, talus_context **context);
TALUS_API void talus_context_destroy(talus_context *context); /* waits for its work; each destroy accepts NULL */
TALUS_API talus_status talus_context_get_info(const talus_context *context, talus_context_info *info);
/* Returns when all its work is done, and what kernels printed is out. */
TALUS_API talus_status talus_context_wait(talus_context *context);

/* ---- Buffers. Counts and offsets are in elements ---- */

typedef struct talus_buffer_info {
    size_t size;
    const char *device;
    int64_t type, count;
    void *address; /* on the CPU and on CUDA; NULL on OpenCL */
} talus_buffer_info;

/* The contents are undefined. */
TALUS_API talus_status talus_buffer_create(talus_context *context, int32_t type, int64_t count, talus_buffer **buffer);
/* Your own memory: the host's for the CPU, the card's for CUDA. It must outlive the buffer. */
TALUS_API talus_status talus_buffer_wrap(talus_context *context, int32_t type, int64_t count, void *address,
                                         talus_buffer **buffer);
TALUS_API void talus_buffer_destroy(talus_buffer *buffer);
TALUS_API talus_status talus_buffer_get_info(const talus_buffer *buffer, talus_buffer_info *info);

/* Each takes its turn in the context's work. On return `values` may be reused (write) or read (read). */
TALUS_API talus_status talus_buffer_write(talus_context *context, talus_buffer *buffer, int64_t offset, int64_t count,
                                          const void *values);
TALUS_API talus_status talus_buffer_read(talus_context *context, const talus_buffer *buffer, int64_t offset,
                                         int64_t count, void *values);
TALUS_API talus_status talus_buffer_zero(talus_context *context, talus_buffer *buffer, int64_t offset, int64_t count);
/* The two have one type, and the parts do not overlap. */
TALUS_API talus_status talus_buffer_copy(talus_context *context, talus_buffer *to, int64_t to_offset,
                                         const talus_buffer *from, int64_t from_offset, int64_t count);

/* ---- Programs ---- */

/* How an argument is declared. The numbers are stable. */
typedef enum talus_mark {
    TALUS_MARK_VAL = 0,
    TALUS_MARK_IN = 1,
    TALUS_MARK_OUT = 2,
    TALUS_MARK_INOUT = 3,
    TALUS_MARK_CONST = 4
} talus_mark;

/* These two belong to the program, and later releases may add fields at their ends. */
typedef struct talus_kernel_parameter {
    const char *name;
    const char *type_name; /* as the compiler saw it */
    int64_t mark;          /* a talus_mark */
    int64_t type;
    int64_t bytes; /* of the value, or of one element */
} talus_kernel_parameter;

typedef struct talus_kernel_signature {
    const char *name;
    int64_t group_size; /* 0 for an item kernel */
    int64_t parameter_count;
} talus_kernel_signature;

/* Both build for the context's device, or take that from the disk cache. A fault in the text gives TALUS_BAD_INPUT, and
 * its file and line. `name` is the file's in such messages, and its folder is where #include looks; it may be NULL. */
TALUS_API talus_status talus_program_open(talus_context *context, const talus_kernel_file *file,
                                          talus_program **program);
TALUS_API talus_status talus_program_compile(talus_context *context, const char *source, const char *name,
                                             talus_program **program);
TALUS_API void talus_program_destroy(talus_program *program); /* its kernels must have finished */
/* All that the device's compiler was given. It belongs to the program. */
TALUS_API const char *talus_program_source(const talus_program *program);

TALUS_API talus_status talus_program_find(const talus_program *program, const char *name, const talus_kernel **kernel);
/* These two count from 0, and give NULL past the last. */
TALUS_API const talus_kernel *talus_program_kernel(const talus_program *program, int32_t index);
TALUS_API const talus_kernel_parameter *talus_kernel_get_parameter(const talus_kernel *kernel, int32_t index);
TALUS_API const talus_kernel_signature *talus_kernel_get_signature(const talus_kernel *kernel);

/* ---- Launches ---- */

/* The numbers are stable. */
typedef enum talus_argument_kind {
    TALUS_GIVEN_INTEGER = 1, /* `integer`, for any number that can hold it; as bits for a uint64_t, if `type` is that */
    TALUS_GIVEN_REAL = 2,    /* `real`, for a float or a double */
    TALUS_GIVEN_STRUCT = 3,  /* `count` bytes at `pointer`, for a value of that size */
    TALUS_GIVEN_HOST = 4,    /* `count` elements of `type` at `pointer` */
    TALUS_GIVEN_BUFFER = 5   /* the talus_buffer at `pointer`, from element `integer` */
} talus_argument_kind;

/* Its layout is fixed. The functions at the end of this file make one of each kind. */
typedef struct talus_argument {
    int32_t kind, type;
    int64_t count;
    const void *pointer;
    int64_t integer;
    double real;
} talus_argument;

/* Runs the kernel at each point of `range`, which has `rank` sizes, fastest axis first. Host arrays are copied as their
 * marks require, and are back when the call returns. */
TALUS_API talus_status talus_launch(talus_context *context, const talus_kernel *kernel, int32_t rank,
                                    const int64_t *range, int32_t argument_count, const talus_argument *arguments);

/* Called as passes finish: about 20 times a second, or after each slower pass, and after the last. Not 0 cancels. */
typedef int (*talus_pass_fn)(int64_t done, int64_t passes, void *user);

/* Launches `passes` times with no copies between. A cancelled run gives TALUS_CANCELLED, and the arrays as the passes
 * that were reported left them. `on_progress` may be NULL. */
TALUS_API talus_status talus_launch_passes(talus_context *context, const talus_kernel *kernel, int32_t rank,
                                           const int64_t *range, int32_t argument_count,
                                           const talus_argument *arguments, int64_t passes, talus_pass_fn on_progress,
                                           void *user);

typedef struct talus_timing {
    size_t size;
    double compile_seconds; /* what building or loading the kernel's program took, once */
    double copy_in_seconds, run_seconds, copy_out_seconds;
    int64_t bytes_in, bytes_out;
} talus_timing;

/* Of the last launch on a context that was opened `timed`. */
TALUS_API talus_status talus_context_get_timing(const talus_context *context, talus_timing *timing);

/* ---- Events ---- */

/* Marks the end of the work that the context has been given so far. */
TALUS_API talus_status talus_event_record(talus_context *context, talus_event **event);
TALUS_API talus_status talus_event_wait(const talus_event *event);
/* The context's later work waits for the event, which may be another device's. */
TALUS_API talus_status talus_context_follow(talus_context *context, const talus_event *event);
/* Waits for two events of one device, and gives the time between them by its clock. */
TALUS_API talus_status talus_event_seconds(const talus_event *start, const talus_event *end, double *seconds);
TALUS_API void talus_event_destroy(talus_event *event);

/* ---- Sequences ---- */

/* Between these two, launches on buffers, and talus_buffer_zero and _copy, are recorded with their values, and not run.
 * The buffers and programs must outlive the sequence. On CUDA it is a graph, and costs one launch. */
TALUS_API talus_status talus_sequence_begin(talus_context *context);
TALUS_API talus_status talus_sequence_end(talus_context *context, talus_sequence **sequence);
TALUS_API talus_status talus_sequence_run(talus_context *context, const talus_sequence *sequence);
TALUS_API void talus_sequence_destroy(talus_sequence *sequence);

/* ---- Shorthand ---- */

static inline talus_argument talus_integer(int64_t value) {
    talus_argument argument = {TALUS_GIVEN_INTEGER, TALUS_I64, 0, NULL, value, 0};
    return argument;
}

static inline talus_argument talus_unsigned64(uint64_t value) {
    talus_argument argument = {TALUS_GIVEN_INTEGER, TALUS_U64, 0, NULL, (int64_t)value, 0};
    return argument;
}

static inline talus_argument talus_number(double value) {
    talus_argument argument = {TALUS_GIVEN_REAL, TALUS_F64, 0, NULL, 0, value};
    return argument;
}

static inline talus_argument talus_struct(const void *value, size_t bytes) {
    talus_argument argument = {TALUS_GIVEN_STRUCT, TALUS_RAW, (int64_t)bytes, value, 0, 0};
    return argument;
}

static inline talus_argument talus_host(int32_t type, int64_t count, const void *values) {
    talus_argument argument = {TALUS_GIVEN_HOST, type, count, values, 0, 0};
    return argument;
}

static inline talus_argument talus_part(const talus_buffer *buffer, int64_t offset) {
    talus_argument argument = {TALUS_GIVEN_BUFFER, 0, 0, buffer, offset, 0};
    return argument;
}

static inline talus_argument talus_whole(const talus_buffer *buffer) {
    return talus_part(buffer, 0);
}

/* In C: TALUS_LAUNCH(context, kernel, (width, height), talus_number(2), talus_whole(x)). */
#define TALUS_LAUNCH(context, kernel, range, ...)                                                                      \
    talus_launch(context, kernel, TALUS_SIZES_ range, TALUS_COUNTED_(talus_argument, __VA_ARGS__))
#define TALUS_SIZES_(...) TALUS_COUNTED_(int64_t, __VA_ARGS__)
#define TALUS_COUNTED_(type, ...)                                                                                      \
    (int32_t)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), (type[]) {                                                \
        __VA_ARGS__                                                                                                    \
    }

#ifdef __cplusplus
}
#endif
#endif
