/* The public calls on sequences: lists of steps, which CUDA also holds as a graph. */
#include "core/calls.h"
#include "kernel/launch/launch.h"

#include <stdlib.h>

struct talus_sequence {
    tl_device *device;
    tl_arena arena;
    tl_step *steps;
    size_t count;
    bool prints;
    tl_recording *graph;
};

talus_status tl_check_not_recording(const talus_context *context, const char *action) {
    return context->recording
               ? tl_fail(TALUS_BAD_INPUT, "%s cannot be part of a sequence; call talus_sequence_end first", action)
               : TALUS_OK;
}

talus_status tl_record_step(talus_context *context, const tl_step *step) {
    talus_sequence *sequence = context->recording;
    tl_step *steps = tl_arena_grow(&sequence->arena, sequence->steps, sequence->count, sizeof *steps);
    char *room = step->launch ? tl_arena_alloc(&sequence->arena, 1, sizeof(tl_bound) + TL_VALUE_ALIGNMENT) : NULL;
    if (!steps || (step->launch && !room))
        return tl_out_of_memory();
    sequence->steps = steps;
    tl_step *kept = &steps[sequence->count++];
    *kept = *step;
    if (step->launch) {
        kept->launch = (tl_bound *)(room + (-(uintptr_t)room & (TL_VALUE_ALIGNMENT - 1)));
        *kept->launch = *step->launch;
        sequence->prints |= step->launch->kernel->program->prints;
    }
    return TALUS_OK;
}

talus_status talus_sequence_begin(talus_context *context) {
    TL_REQUIRE(context);
    TL_TRY(tl_check_not_recording(context, __func__));
    if (!(context->recording = calloc(1, sizeof(talus_sequence))))
        return tl_out_of_memory();
    context->recording->device = context->device;
    return TALUS_OK;
}

static talus_status queue_steps(tl_stream *stream, const void *state) {
    const talus_sequence *sequence = state;
    for (size_t i = 0; i < sequence->count; i++) {
        const tl_step *step = &sequence->steps[i];
        TL_TRY(step->launch ? tl_run_on_gpu(sequence->device, stream, step->launch, 0, false)
                            : tl_clear_or_copy(sequence->device, stream, 1, step));
    }
    return TALUS_OK;
}

talus_status talus_sequence_end(talus_context *context, talus_sequence **sequence) {
    TL_REQUIRE(sequence);
    *sequence = NULL;
    TL_REQUIRE(context);
    talus_sequence *made = context->recording;
    if (!made)
        return tl_fail(TALUS_BAD_INPUT, "%s: nothing is being recorded; call talus_sequence_begin first", __func__);
    context->recording = NULL;
    const tl_compute_calls *calls = context->device->backend->compute;
    talus_status status = calls && calls->record && made->count > 0
                              ? calls->record(context->stream, queue_steps, made, &made->graph)
                              : TALUS_OK;
    if (status == TALUS_OK)
        *sequence = made;
    else
        talus_sequence_destroy(made);
    return status;
}

static talus_status take_step(talus_context *context, const tl_step *step) {
    if (context->recording)
        return tl_record_step(context, step);
    if (!step->launch)
        return tl_clear_or_copy(context->device, context->stream, context->threads, step);
    if (!step->launch->kernel->program->stand_in)
        return tl_run_bound(context, step->launch);
    tl_bound copy = *step->launch; /* whose places the stand-in changes */
    return tl_run_bound(context, &copy);
}

talus_status talus_sequence_run(talus_context *context, const talus_sequence *sequence) {
    TL_REQUIRE(context);
    TL_REQUIRE(sequence);
    if (sequence->device->backend != context->device->backend)
        return tl_fail(TALUS_BAD_INPUT,
                       "the sequence was recorded on %s, and the context is on %s; record it there too",
                       sequence->device->name, context->device->name);
    context->has_printed |= sequence->prints;
    if (sequence->graph && !context->recording && !context->checks && !context->is_timed)
        return context->device->backend->replay(context->stream, sequence->graph);
    for (size_t i = 0; i < sequence->count; i++)
        TL_TRY(take_step(context, &sequence->steps[i]));
    return TALUS_OK;
}

void talus_sequence_destroy(talus_sequence *sequence) {
    if (!sequence)
        return;
    if (sequence->graph)
        sequence->device->backend->release_recording(sequence->device, sequence->graph);
    tl_arena_release(&sequence->arena);
    free(sequence);
}
