/* The public launches: host arrays in, passes, host arrays out, and the time that each took. */
#include "kernel/launch/launch.h"

#include "core/calls.h"
#include "core/numbers.h"
#include "core/os/clock.h"

#include <inttypes.h>

enum { MOST_KEPT_BYTES = 64 << 20 }; /* of a host array's place on a GPU, between launches */

static const double seconds_between_reports = 0.05;

typedef struct passes {
    int64_t count;
    talus_pass_fn on_progress;
    void *user;
} passes;

/* The first argument that is the same host array. They share a place, as they do on the CPU. */
static int first_alias(const tl_place *hosts, int index) {
    int first = 0;
    while (!hosts[first].is_host || hosts[first].memory.handle != hosts[index].memory.handle ||
           hosts[first].bytes != hosts[index].bytes)
        first++;
    return first;
}

static talus_status copy_in(talus_context *context, const tl_place *hosts, tl_bound *bound, talus_timing *timing) {
    tl_device *device = context->device;
    uint32_t copied = 0;
    for (int i = 0; i < bound->kernel->signature.parameter_count; i++) {
        if (!hosts[i].is_host)
            continue;
        const int first = first_alias(hosts, i);
        tl_buffer *staged = &context->staged[first];
        if (!staged->handle || staged->bytes < hosts[i].bytes) {
            device->backend->release(device, *staged);
            TL_TRY(device->backend->allocate(device, hosts[i].bytes, staged));
        }
        bound->places[i] = (tl_place){*staged, 0, hosts[i].bytes};
        if ((bound->kernel->parameters[i].mark == TALUS_MARK_OUT && !bound->kernel->program->stand_in) ||
            copied >> first & 1)
            continue;
        copied |= 1U << first;
        timing->bytes_in += (int64_t)hosts[i].bytes;
        TL_TRY(device->backend->upload(context->stream, *staged, 0, hosts[i].memory.handle, hosts[i].bytes));
    }
    return TALUS_OK;
}

static talus_status copy_out(talus_context *context, const tl_place *hosts, const tl_bound *bound,
                             talus_timing *timing) {
    for (int i = 0; i < bound->kernel->signature.parameter_count; i++) {
        if (!hosts[i].is_host || !tl_is_written(&bound->kernel->parameters[i]))
            continue;
        timing->bytes_out += (int64_t)hosts[i].bytes;
        TL_TRY(context->device->backend->download(context->stream, hosts[i].memory.handle, bound->places[i].memory, 0,
                                                  hosts[i].bytes));
    }
    return TALUS_OK;
}

static void release_large_places(talus_context *context) {
    for (int i = 0; i < TL_MOST_ARGUMENTS; i++)
        if (context->staged[i].bytes > MOST_KEPT_BYTES) {
            context->device->backend->release(context->device, context->staged[i]);
            context->staged[i] = (tl_buffer){0};
        }
}

static talus_status run_some(talus_context *context, const tl_bound *bound, int64_t first, int64_t end) {
    for (int64_t pass = first; pass < end; pass++) {
        if (context->checks && !bound->kernel->program->is_own)
            TL_TRY(tl_check_launch(context, bound, pass));
        if (context->device->kind == TL_CPU)
            tl_run_on_cpu(bound, pass, context->threads);
        else
            TL_TRY(tl_run_on_gpu(context->device, context->stream, bound, pass, context->owns_stream));
    }
    return TALUS_OK;
}

/* A report needs a wait, so quick passes go in batches, which double until they fill the time between reports. */
static talus_status run_passes(talus_context *context, const tl_bound *bound, const passes *asked) {
    if (!asked->on_progress)
        return run_some(context, bound, 0, asked->count);
    for (int64_t done = 0, batch = 1; done < asked->count;) {
        const double start = tl_seconds();
        const int64_t end = tl_min(done + batch, asked->count);
        TL_TRY(run_some(context, bound, done, end));
        TL_TRY(talus_context_wait(context));
        const double seconds = tl_seconds() - start;
        batch = seconds < seconds_between_reports / 2   ? 2 * batch
                : seconds > 2 * seconds_between_reports ? (batch + 1) / 2
                                                        : batch;
        done = end;
        if (asked->on_progress(done, asked->count, asked->user) != 0 && done < asked->count)
            return tl_fail(TALUS_CANCELLED, "kernel %s was cancelled after %" PRId64 " of %" PRId64 " passes",
                           bound->kernel->signature.name, done, asked->count);
    }
    return TALUS_OK;
}

static talus_status run_timed(talus_context *context, const tl_bound *bound, const passes *asked, double *seconds) {
    talus_event *start = NULL, *end = NULL;
    TL_TRY(talus_event_record(context, &start));
    const talus_status ran = run_passes(context, bound, asked);
    talus_status status = ran == TALUS_CANCELLED ? TALUS_OK : ran;
    status = status ? status : talus_event_record(context, &end);
    status = status ? status : talus_event_seconds(start, end, seconds);
    talus_event_destroy(start);
    talus_event_destroy(end);
    return status ? status : ran;
}

static talus_status run_with_copies(talus_context *context, tl_bound *bound, const passes *asked) {
    const bool copies = bound->has_host_arrays && context->device->kind != TL_CPU, timed = context->is_timed;
    talus_timing timing = {sizeof timing, bound->kernel->program->compile_seconds};
    tl_place hosts[TL_MOST_ARGUMENTS];
    for (int i = 0; copies && i < bound->kernel->signature.parameter_count; i++)
        hosts[i] = bound->places[i];
    TL_TRY(timed ? talus_context_wait(context) : TALUS_OK);
    double start = timed ? tl_seconds() : 0;
    if (copies) {
        TL_TRY(copy_in(context, hosts, bound, &timing));
        TL_TRY(timed ? talus_context_wait(context) : TALUS_OK);
        timing.copy_in_seconds = tl_seconds() - start;
    }
    context->has_printed |= bound->kernel->program->prints;
    const talus_status ran =
        timed ? run_timed(context, bound, asked, &timing.run_seconds) : run_passes(context, bound, asked);
    if (copies && (ran == TALUS_OK || ran == TALUS_CANCELLED)) {
        start = tl_seconds();
        TL_TRY(copy_out(context, hosts, bound, &timing));
        timing.copy_out_seconds = tl_seconds() - start;
    }
    if (timed)
        context->timing = timing;
    return ran;
}

/* To the OpenCL device that stands in for the CPU, the CPU's buffers are host arrays: and ones that a kernel may write
 * in part. */
static talus_status run_on_stand_in(talus_context *context, tl_bound *bound, const passes *asked) {
    talus_program *program = bound->kernel->program;
    for (int i = 0; i < bound->kernel->signature.parameter_count; i++) {
        tl_place *place = &bound->places[i];
        if (bound->kernel->parameters[i].mark != TALUS_MARK_VAL)
            *place = (tl_place){{tl_place_address(place), place->bytes}, 0, place->bytes, true};
    }
    bound->has_host_arrays = true;
    tl_mutex_lock(&program->lock);
    program->stand_in->is_timed = context->is_timed;
    talus_status status = run_with_copies(program->stand_in, bound, asked);
    status = status ? status : talus_context_wait(program->stand_in);
    release_large_places(program->stand_in);
    if (context->is_timed)
        context->timing = program->stand_in->timing;
    tl_mutex_unlock(&program->lock);
    return status;
}

static talus_status run(talus_context *context, tl_bound *bound, const passes *asked) {
    if (bound->kernel->program->stand_in && context->checks && !bound->kernel->program->is_own)
        return tl_fail(TALUS_NO_DEVICE, "check mode needs a C compiler; install gcc, or set TALUS_CC");
    if (bound->kernel->program->stand_in)
        return run_on_stand_in(context, bound, asked);
    talus_status status = run_with_copies(context, bound, asked);
    if (bound->has_host_arrays)
        release_large_places(context);
    return status;
}

talus_status tl_run_bound(talus_context *context, tl_bound *bound) {
    return run(context, bound, &(passes){1});
}

talus_status talus_launch_passes(talus_context *context, const talus_kernel *kernel, int32_t rank, const int64_t *range,
                                 int32_t argument_count, const talus_argument *arguments, int64_t count,
                                 talus_pass_fn on_progress, void *user) {
    TL_REQUIRE(context);
    TL_REQUIRE(kernel);
    const talus_program *program = kernel->program;
    if (program->device->backend != context->device->backend)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: kernel %s was built for %s, and the context is on %s; open the program there too",
                       program->path, kernel->signature.name, program->device->name, context->device->name);
    if (count != 1)
        TL_TRY(tl_check_range("passes", count, INT32_MAX));
    tl_bound bound;
    TL_TRY(tl_bind(kernel, rank, range, argument_count, arguments, &bound));
    if (count != 1 || on_progress || bound.has_host_arrays)
        TL_TRY(tl_check_not_recording(context, "a launch with host arrays or passes"));
    if (bound.points == 0 || count == 0)
        return TALUS_OK;
    return context->recording ? tl_record_step(context, &(tl_step){&bound})
                              : run(context, &bound, &(passes){count, on_progress, user});
}

talus_status talus_launch(talus_context *context, const talus_kernel *kernel, int32_t rank, const int64_t *range,
                          int32_t argument_count, const talus_argument *arguments) {
    TL_REQUIRE(context);
    TL_REQUIRE(kernel);
    return talus_launch_passes(context, kernel, rank, range, argument_count, arguments, 1, NULL, NULL);
}

talus_status tl_launch_bare(tl_stream *stream, const tl_team *team, const talus_kernel *kernel, int rank,
                            const int64_t *range, int argument_count, const talus_argument *arguments) {
    const talus_program *program = kernel->program;
    tl_bound bound;
    TL_TRY(tl_bind(kernel, rank, range, argument_count, arguments, &bound));
    if (bound.points == 0)
        return TALUS_OK;
    if (program->device->kind != TL_CPU)
        return tl_run_on_gpu(program->device, stream, &bound, 0, false);
    if (program->stand_in)
        return team->rank == 0 ? run_on_stand_in(&(talus_context){0}, &bound, &(passes){1}) : TALUS_OK;
    tl_run_share(&bound, team);
    return TALUS_OK;
}
