/* Contexts and launches, from the inside. */
#pragma once

#include "kernel/program/program.h"

enum { TL_VALUE_ALIGNMENT = 64 };

/* An argument that is an array. */
typedef struct tl_place {
    tl_buffer memory; /* the host's, for a host array */
    size_t offset, bytes;
    bool is_host;
} tl_place;

/* A launch whose arguments have been checked. It holds their values, and only points to their arrays. */
typedef struct tl_bound {
    const talus_kernel *kernel;
    int64_t range[3], points;
    bool has_host_arrays;
    tl_place places[TL_MOST_ARGUMENTS];
    _Alignas(TL_VALUE_ALIGNMENT) char values[TL_MOST_VALUE_BYTES];
} tl_bound;

/* What a sequence can hold: a launch, or else a copy, or else (with nothing to copy from) a clearing. */
typedef struct tl_step {
    tl_bound *launch;
    tl_place to, from;
} tl_step;

typedef struct tl_kept_program {
    const talus_kernel_file *file;
    talus_program *program;
    struct tl_kept_program *next;
    char *source; /* in place of a file */
} tl_kept_program;

typedef struct tl_working_block {
    tl_buffer memory;
    bool is_recorded; /* a sequence may use it */
    struct tl_working_block *older;
} tl_working_block;

struct talus_context {
    tl_device *device;
    tl_stream *stream;
    bool owns_stream, checks, is_timed, has_printed;
    int threads;
    tl_buffer staged[TL_MOST_ARGUMENTS]; /* on a GPU: where each host array goes */
    talus_timing timing;
    talus_sequence *recording; /* between talus_sequence_begin and _end */
    tl_kept_program *kept;
    tl_working_block *scratch;
};

static inline bool tl_is_written(const talus_kernel_parameter *parameter) {
    return parameter->mark == TALUS_MARK_OUT || parameter->mark == TALUS_MARK_INOUT;
}

/* On the CPU and on CUDA. */
static inline char *tl_place_address(const tl_place *place) {
    return place->offset ? (char *)place->memory.handle + place->offset : place->memory.handle;
}

/* buffer.c. The size is 0 for a type that is none. */
size_t tl_type_size(int64_t type);
const char *tl_type_name(int64_t type);
talus_status tl_clear_or_copy(tl_device *device, tl_stream *stream, int threads, const tl_step *step);

/* bind.c */
talus_status tl_bind(const talus_kernel *kernel, int rank, const int64_t *range, int count,
                     const talus_argument *arguments, tl_bound *bound);

/* cpu.c and gpu.c run one pass. Only the first two take host arrays. `is_alone` says that the stream is a
 * context's own, and is not being recorded. */
void tl_run_on_cpu(const tl_bound *bound, int64_t pass, int threads);
void tl_run_share(const tl_bound *bound, const tl_team *team);
talus_status tl_run_on_gpu(tl_device *device, tl_stream *stream, const tl_bound *bound, int64_t pass, bool is_alone);

/* launch.c: one pass, with all that the context and the program ask for. */
talus_status tl_run_bound(talus_context *context, tl_bound *bound);

/* sequence.c. The first copies the step and its launch; the second fails, naming `action`, while recording. */
talus_status tl_record_step(talus_context *context, const tl_step *step);
talus_status tl_check_not_recording(const talus_context *context, const char *action);

/* ../check: runs a pass on copies of the arrays, and fails at the first fault. */
talus_status tl_check_launch(talus_context *context, const tl_bound *bound, int64_t pass);
void tl_checked_destroy(struct tl_checked *checked); /* accepts NULL */
