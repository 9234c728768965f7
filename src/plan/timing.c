#include "plan/timing.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/os/clock.h"
#include "core/random.h"
#include "kernel/compile.h"
#include "ops/splice.h"
#include "plan/spot_check.h"

#include <math.h>
#include <stdlib.h>

enum { RUNS_TOGETHER = 32, TRIALS = 4, PATTERN_ELEMENTS = (1 << 19) - 1 };

/* Runs are timed together until they take this long. */
static const double long_trial = 2e-3;

typedef struct bench {
    const tl_site *site;
    tl_device *device;
    tl_stream *stream;
    tl_buffer operands[TL_MAX_OPERANDS], scratch, tickets;
    const tl_task *task;
    int runs;
} bench;

/* Zeros run faster than real data, so floating-point tensors get a random pattern. Integers are indices: 0 is valid. */
static talus_status add_operand(bench *rig, const tl_value *value, tl_buffer *buffer) {
    const tl_backend *backend = rig->device->backend;
    size_t bytes = tl_value_bytes(value), size = tl_dtype_size(value->dtype);
    TL_TRY(backend->allocate(rig->device, bytes, buffer));
    if (!tl_dtype_is_float(value->dtype))
        return backend->zero(rig->stream, *buffer);
    int64_t elements = tl_min(value->count, PATTERN_ELEMENTS);
    size_t step = (size_t)elements * size;
    void *pattern = malloc(step);
    if (!pattern)
        return tl_out_of_memory();
    for (int64_t i = 0; i < elements; i++)
        tl_element_set(pattern, value->dtype, i, talus_unit_interval(tl_scramble((uint32_t)i + 1)) - 0.25);
    talus_status status = TALUS_OK;
    for (size_t at = 0; at < bytes && status == TALUS_OK; at += step)
        status = backend->upload(rig->stream, *buffer, at, pattern, bytes - at < step ? bytes - at : step);
    free(pattern);
    return status;
}

static talus_status set_up(bench *rig, const tl_task *tasks, int count) {
    const tl_backend *backend = rig->device->backend;
    const tl_node *node = rig->site->node;
    TL_TRY(backend->open_stream(rig->device, &rig->stream));
    for (int i = 0; i < node->input_count; i++)
        TL_TRY(add_operand(rig, node->inputs[i].value, &rig->operands[i]));
    for (int i = 0; i < node->output_count; i++)
        TL_TRY(backend->allocate(rig->device, tl_value_bytes(node->outputs[i].value),
                                 &rig->operands[node->input_count + i]));
    int64_t scratch_bytes = 1, tickets = 1;
    for (int i = 0; i < count; i++) {
        scratch_bytes = tl_max(scratch_bytes, (int64_t)tasks[i].scratch_bytes);
        tickets = tl_max(tickets, tasks[i].ticket_count);
    }
    TL_TRY(backend->allocate(rig->device, (size_t)scratch_bytes, &rig->scratch));
    return backend->allocate(rig->device, (size_t)tickets * sizeof(uint32_t), &rig->tickets);
}

static void run_on_team(const tl_team *team, void *context) {
    const bench *rig = context;
    void *buffers[TL_MAX_OPERANDS + 1];
    for (int i = 0; i < TL_MAX_OPERANDS; i++)
        buffers[i] = rig->operands[i].handle;
    buffers[rig->site->node->input_count + rig->site->node->output_count] = rig->tickets.handle;
    for (int run = 0; run < rig->runs; run++) {
        rig->task->run(rig->task, team, buffers, rig->scratch.handle);
        tl_team_barrier(team);
    }
}

static talus_status run_all(bench *rig, const tl_launch *launches, int count, tl_recording *recording) {
    const tl_backend *backend = rig->device->backend;
    if (rig->device->kind == TL_CPU)
        tl_team_run(rig->site->threads, run_on_team, rig);
    else if (recording)
        TL_TRY(backend->replay(rig->stream, recording));
    else
        for (int i = 0; i < count; i++)
            TL_TRY(backend->launch(rig->stream, &launches[i]));
    return backend->wait(rig->stream);
}

/* A task's programs are its lead's, which may be empty, and then its own. */
enum { PROGRAMS_EACH = 2 };

static const tl_piece *piece_of(const tl_task *task, int which) {
    return which ? &task->piece : &task->lead;
}

static talus_status time_runs(bench *rig, const tl_program *programs, int runs, double *seconds) {
    const tl_backend *backend = rig->device->backend;
    tl_buffer arguments[TL_MAX_OPERANDS + 2];
    int buffers = tl_piece_buffers(rig->task, rig->operands, rig->scratch, rig->tickets, arguments), count = 0;
    tl_launch *launches = calloc((size_t)(runs * (rig->task->piece.repeats + PROGRAMS_EACH)), sizeof *launches);
    if (!launches)
        return tl_out_of_memory();
    for (int i = 0; i < runs * PROGRAMS_EACH; i++) {
        const tl_piece *piece = piece_of(rig->task, i % PROGRAMS_EACH);
        for (int64_t repeat = 0; !tl_piece_is_empty(piece) && repeat < tl_piece_launch_count(piece); repeat++)
            launches[count++] = tl_piece_launch(piece, programs[i % PROGRAMS_EACH].function, arguments, buffers);
    }
    rig->runs = runs;
    tl_recording *recording = NULL;
    talus_status status = backend->record ? backend->record(rig->stream, launches, count, &recording) : TALUS_OK;
    *seconds = INFINITY;
    for (int trial = 0; trial < TRIALS && status == TALUS_OK; trial++) {
        double start = tl_seconds();
        status = run_all(rig, launches, count, recording);
        *seconds = fmin(*seconds, (tl_seconds() - start) / runs);
    }
    if (recording)
        backend->release_recording(rig->device, recording);
    free(launches);
    return status;
}

static talus_status time_task(bench *rig, const tl_program *programs, double *seconds) {
    const tl_backend *backend = rig->device->backend;
    const tl_node *node = rig->site->node;
    /* So that a kernel which writes nothing is not judged by what another left. */
    TL_TRY(backend->zero(rig->stream, rig->scratch));
    for (int i = 0; i < node->output_count; i++)
        TL_TRY(backend->zero(rig->stream, rig->operands[node->input_count + i]));
    TL_TRY(tl_start_tickets(rig->task, rig->device, rig->stream, rig->operands, rig->tickets));
    TL_TRY(time_runs(rig, programs, 1, seconds));
    int runs = (int)fmin(RUNS_TOGETHER, long_trial / *seconds);
    return runs > 1 ? time_runs(rig, programs, runs, seconds) : TALUS_OK;
}

static talus_status check_outputs(const bench *rig) {
    tl_spot spot = {rig->site->node, rig->site->real, .rounds_operands = rig->task->rounds_to_bf16};
    char *copies = malloc(tl_spot_bytes(spot.node) + 1), *room = copies;
    talus_status status = copies ? tl_spot_download(&spot, rig->device, rig->stream, rig->operands, 0,
                                                    spot.node->input_count + spot.node->output_count, &room)
                                 : tl_out_of_memory();
    if (status == TALUS_OK)
        status = tl_spot_check(&spot, &(double){0});
    free(copies);
    return status;
}

static talus_status time_all(bench *rig, const tl_task *tasks, tl_program *programs, int count, double *seconds) {
    TL_TRY(set_up(rig, tasks, count));
    if (rig->device->kind != TL_CPU) {
        for (int i = 0; i < count * PROGRAMS_EACH; i++) {
            const tl_piece *piece = piece_of(&tasks[i / PROGRAMS_EACH], i % PROGRAMS_EACH);
            programs[i].shared_bytes = piece->shared_bytes;
            TL_TRY(tl_assemble(rig->device, rig->site->real, &piece, 1, &programs[i].source));
        }
        TL_TRY(tl_compile(rig->device, programs, count * PROGRAMS_EACH));
    }
    double fastest = INFINITY;
    for (int i = 0; i < count; i++, programs += PROGRAMS_EACH) {
        rig->task = &tasks[i];
        talus_status status = time_task(rig, programs, &seconds[i]);
        /* A library that fails, or is wrong, only loses. */
        if (!tasks[i].lead.call.run && !tasks[i].piece.call.run)
            TL_TRY(status);
        else if (status != TALUS_OK || (seconds[i] < fastest && check_outputs(rig) != TALUS_OK))
            seconds[i] = INFINITY;
        fastest = fmin(fastest, seconds[i]);
    }
    return TALUS_OK;
}

talus_status tl_time_tasks(const tl_site *site, tl_device *device, const tl_task *tasks, int count, double *seconds) {
    const tl_backend *backend = device->backend;
    tl_program *programs = calloc((size_t)count * PROGRAMS_EACH, sizeof *programs);
    if (!programs)
        return tl_out_of_memory();
    bench rig = {.site = site, .device = device};
    talus_status status = time_all(&rig, tasks, programs, count, seconds);
    backend->close_stream(rig.stream);
    for (int i = 0; i < count * PROGRAMS_EACH; i++) {
        if (programs[i].function && !programs[i].is_shared)
            backend->unload(device, programs[i].function);
        tl_text_release(&programs[i].source);
    }
    for (int i = 0; i < TL_MAX_OPERANDS; i++)
        backend->release(device, rig.operands[i]);
    backend->release(device, rig.scratch);
    backend->release(device, rig.tickets);
    free(programs);
    return status;
}
