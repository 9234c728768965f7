/* The public calls on contexts. */
#include "core/calls.h"
#include "core/os/file.h"
#include "kernel/launch/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 4096 };

static talus_status make(tl_device *device, tl_stream *borrowed, void *cuda_stream, int threads,
                         talus_context **context) {
    talus_context *made = malloc(sizeof *made);
    if (!made)
        return tl_out_of_memory();
    *made = (talus_context){.device = device,
                            .stream = borrowed,
                            .owns_stream = !borrowed && !device->only_compiles,
                            .threads = threads > 0 ? threads : device->processors};
    const tl_backend *backend = device->backend;
    talus_status status = !made->owns_stream ? TALUS_OK
                          : backend->compute ? backend->compute->open_stream(device, cuda_stream, &made->stream)
                                             : backend->open_stream(device, &made->stream);
    if (status == TALUS_OK)
        *context = made;
    else
        free(made);
    return status;
}

talus_status tl_context_on(tl_device *device, tl_stream *stream, int threads, talus_context **context) {
    *context = NULL;
    return make(device, stream, NULL, threads, context);
}

talus_status talus_context_open(const talus_context_options *options, talus_context **context) {
    TL_REQUIRE(context);
    *context = NULL;
    talus_context_options asked;
    TL_TRY(tl_options_read("talus_context_options", options, &asked, sizeof asked));
    TL_TRY(tl_check_range("threads", asked.threads, MOST_THREADS));
    tl_device *device;
    TL_TRY(tl_device_open(asked.device, &(tl_notices){asked.on_notice, asked.user}, &device));
    if (asked.cuda_stream && device->kind != TL_CUDA)
        return tl_fail(TALUS_BAD_INPUT, "a cuda_stream was given, but the device is %s; name the stream's card",
                       device->name);
    TL_TRY(make(device, NULL, asked.cuda_stream, (int)asked.threads, context));
    const char *check = tl_environment("TALUS_CHECK");
    (*context)->checks = asked.check || (check && strcmp(check, "0") != 0);
    (*context)->is_timed = asked.timed;
    return TALUS_OK;
}

void talus_context_destroy(talus_context *context) { // NOLINT(misc-no-recursion): a stand-in keeps no programs
    if (!context)
        return;
    const tl_backend *backend = context->device->backend;
    if (context->owns_stream)
        backend->close_stream(context->stream);
    else if (context->stream)
        (void)backend->wait(context->stream);
    if (context->has_printed)
        (void)fflush(stdout);
    talus_sequence_destroy(context->recording);
    for (int i = 0; i < TL_MOST_ARGUMENTS; i++)
        backend->release(context->device, context->staged[i]);
    for (tl_kept_program *kept; (kept = context->kept); free(kept)) {
        context->kept = kept->next;
        talus_program_destroy(kept->program);
        free(kept->source);
    }
    for (tl_working_block *block; (block = context->scratch); free(block)) {
        context->scratch = block->older;
        backend->release(context->device, block->memory);
    }
    free(context);
}

talus_status talus_context_get_info(const talus_context *context, talus_context_info *info) {
    enum { CUDA_STATIC_BYTES = 48 << 10 };
    TL_REQUIRE(context);
    TL_REQUIRE(info);
    TL_TRY(tl_result_check("talus_context_info", info));
    const tl_device *device = context->device;
    const bool cuda = device->kind == TL_CUDA;
    const talus_context_info found = {
        .size = sizeof found,
        .device = device->name,
        .model = device->model,
        .processors = device->kind == TL_CPU ? context->threads : device->processors,
        .memory_bytes = (int64_t)device->memory_bytes,
        .local_bytes = cuda ? CUDA_STATIC_BYTES : device->shared_bytes,
        .max_group_size = device->max_group_size < 1024 ? device->max_group_size : 1024,
        .has_f64 = device->has_f64,
        .cuda_stream = cuda && context->stream ? device->backend->compute->cuda_stream(context->stream) : NULL,
    };
    tl_result_write(info, &found, sizeof found);
    return TALUS_OK;
}

talus_status talus_context_wait(talus_context *context) {
    TL_REQUIRE(context);
    talus_status status = context->device->backend->wait(context->stream);
    if (context->has_printed)
        (void)fflush(stdout);
    context->has_printed = false;
    return status;
}

talus_status talus_context_get_timing(const talus_context *context, talus_timing *timing) {
    TL_REQUIRE(context);
    TL_REQUIRE(timing);
    TL_TRY(tl_result_check("talus_timing", timing));
    if (context->timing.size == 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "no launch has been timed; open the context with `timed` set, and launch first");
    tl_result_write(timing, &context->timing, sizeof context->timing);
    return TALUS_OK;
}

tl_device *tl_context_device(const talus_context *context) {
    return context->device;
}

tl_stream *tl_context_stream(const talus_context *context) {
    return context->stream;
}

talus_status tl_context_kernel(talus_context *context, const talus_kernel_file *file, const char *name,
                               const talus_kernel **kernel) {
    tl_kept_program *kept = context->kept;
    while (kept && kept->file != file)
        kept = kept->next;
    if (!kept) {
        if (!(kept = malloc(sizeof *kept)))
            return tl_out_of_memory();
        *kept = (tl_kept_program){file, NULL, context->kept};
        talus_status status = tl_program_open(context, file, true, &kept->program);
        if (status != TALUS_OK) {
            free(kept);
            return status == TALUS_OUT_OF_MEMORY ? status : TALUS_NO_DEVICE;
        }
        context->kept = kept;
    }
    return talus_program_find(kept->program, name, kernel);
}

talus_status tl_context_program(talus_context *context, const char *source, const talus_program **program) {
    tl_kept_program *kept = context->kept;
    while (kept && (!kept->source || strcmp(kept->source, source) != 0))
        kept = kept->next;
    if (!kept) {
        tl_kept_program made = {.next = context->kept};
        talus_status status = tl_program_compile_own(context, source, &made.program);
        if (status != TALUS_OK)
            return status == TALUS_OUT_OF_MEMORY ? status : TALUS_NO_DEVICE;
        if (!(made.source = strdup(source)) || !(kept = malloc(sizeof *kept))) {
            talus_program_destroy(made.program);
            free(made.source);
            return tl_out_of_memory();
        }
        *kept = made;
        context->kept = kept;
    }
    *program = kept->program;
    return TALUS_OK;
}

talus_status tl_context_scratch(talus_context *context, int64_t bytes, talus_buffer *view) {
    const tl_backend *backend = context->device->backend;
    tl_working_block *block = context->scratch;
    if (!block || (block->is_recorded && block->memory.bytes < (size_t)bytes)) {
        if (!(block = malloc(sizeof *block)))
            return tl_out_of_memory();
        *block = (tl_working_block){.older = context->scratch};
        context->scratch = block;
    }
    if (block->memory.bytes < (size_t)bytes) {
        TL_TRY(backend->wait(context->stream));
        backend->release(context->device, block->memory);
        block->memory = (tl_buffer){0};
        TL_TRY(backend->allocate(context->device, (size_t)bytes, &block->memory));
    }
    block->is_recorded |= context->recording != NULL;
    *view = (talus_buffer){context->device, block->memory, 0, TALUS_RAW, bytes};
    return TALUS_OK;
}

double tl_wide_value(const tl_device *device, const void *wide) {
    union {
        double whole;
        float parts[2];
    } held;
    memcpy(&held, wide, sizeof held);
    return device->has_f64 ? held.whole : (double)held.parts[0] + held.parts[1];
}
