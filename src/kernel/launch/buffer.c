/* The public calls on buffers. */
#include "core/calls.h"
#include "core/dtype.h"
#include "kernel/launch/launch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

size_t tl_type_size(int64_t type) {
    return type == TALUS_RAW ? 1 : type >= 0 && type < TL_DTYPE_COUNT ? tl_dtype_size((talus_dtype)type) : 0;
}

const char *tl_type_name(int64_t type) {
    return type == TALUS_RAW ? "bytes" : tl_dtype_name((talus_dtype)type);
}

static talus_status make(const talus_context *context, int32_t type, int64_t count, talus_buffer **buffer) {
    if (tl_type_size(type) == 0)
        return tl_fail(TALUS_BAD_INPUT, "a buffer's type is %d; use a talus_dtype or TALUS_RAW", type);
    if (count < 0 || count > INT64_MAX / 16)
        return tl_fail(TALUS_BAD_INPUT, "a buffer cannot have %" PRId64 " elements", count);
    if (!(*buffer = malloc(sizeof **buffer)))
        return tl_out_of_memory();
    **buffer =
        (talus_buffer){context->device, {NULL, (size_t)count * tl_type_size(type)}, .type = type, .count = count};
    return TALUS_OK;
}

talus_status talus_buffer_create(talus_context *context, int32_t type, int64_t count, talus_buffer **buffer) {
    TL_REQUIRE(buffer);
    *buffer = NULL;
    TL_REQUIRE(context);
    talus_buffer *made;
    TL_TRY(make(context, type, count, &made));
    made->owns_memory = true;
    talus_status status = made->device->backend->allocate(made->device, made->memory.bytes, &made->memory);
    if (status == TALUS_OK)
        *buffer = made;
    else
        free(made);
    return status;
}

talus_status talus_buffer_wrap(talus_context *context, int32_t type, int64_t count, void *address,
                               talus_buffer **buffer) {
    TL_REQUIRE(buffer);
    *buffer = NULL;
    TL_REQUIRE(context);
    if (count > 0)
        TL_REQUIRE(address);
    if (context->device->kind == TL_OPENCL)
        return tl_fail(TALUS_BAD_INPUT, "%s has no addresses to wrap; create a buffer and write to it",
                       context->device->name);
    TL_TRY(make(context, type, count, buffer));
    (*buffer)->memory.handle = address;
    return TALUS_OK;
}

void talus_buffer_destroy(talus_buffer *buffer) {
    if (buffer && buffer->owns_memory)
        buffer->device->backend->release(buffer->device, buffer->memory);
    free(buffer);
}

talus_status talus_buffer_get_info(const talus_buffer *buffer, talus_buffer_info *info) {
    TL_REQUIRE(buffer);
    TL_REQUIRE(info);
    TL_TRY(tl_result_check("talus_buffer_info", info));
    talus_buffer_info found = {sizeof found, buffer->device->name, buffer->type, buffer->count};
    if (buffer->device->kind != TL_OPENCL)
        found.address = tl_place_address(&(tl_place){buffer->memory, buffer->offset});
    tl_result_write(info, &found, sizeof found);
    return TALUS_OK;
}

static talus_status find_part(const char *call, const talus_context *context, const talus_buffer *buffer,
                              int64_t offset, int64_t count, tl_place *part) {
    if (!context || !buffer)
        return tl_fail(TALUS_BAD_INPUT, "%s: %s is NULL", call, context ? "buffer" : "context");
    if (buffer->device->backend != context->device->backend)
        return tl_fail(TALUS_BAD_INPUT, "%s: the buffer is on %s, and the context on %s; go by way of a host array",
                       call, buffer->device->name, context->device->name);
    if (offset < 0 || count < 0 || offset > buffer->count || count > buffer->count - offset)
        return tl_fail(TALUS_BAD_INPUT, "%s: %" PRId64 " elements from %" PRId64 " do not lie in a buffer of %" PRId64,
                       call, count, offset, buffer->count);
    const size_t size = tl_type_size(buffer->type);
    *part = (tl_place){buffer->memory, buffer->offset + (size_t)offset * size, (size_t)count * size};
    return TALUS_OK;
}

talus_status talus_buffer_write(talus_context *context, talus_buffer *buffer, int64_t offset, int64_t count,
                                const void *values) {
    tl_place part;
    TL_TRY(find_part(__func__, context, buffer, offset, count, &part));
    TL_TRY(tl_check_not_recording(context, __func__));
    if (count > 0)
        TL_REQUIRE(values);
    return context->device->backend->upload(context->stream, part.memory, part.offset, values, part.bytes);
}

talus_status talus_buffer_read(talus_context *context, const talus_buffer *buffer, int64_t offset, int64_t count,
                               void *values) {
    tl_place part;
    TL_TRY(find_part(__func__, context, buffer, offset, count, &part));
    TL_TRY(tl_check_not_recording(context, __func__));
    if (count > 0)
        TL_REQUIRE(values);
    return context->device->backend->download(context->stream, values, part.memory, part.offset, part.bytes);
}

static void clear_or_copy_share(const tl_team *team, void *state) {
    const tl_step *step = state;
    const tl_range share = tl_team_share(team, (int64_t)step->to.bytes);
    char *to = tl_place_address(&step->to) + share.begin;
    if (step->from.bytes)
        memcpy(to, tl_place_address(&step->from) + share.begin, (size_t)(share.end - share.begin));
    else
        memset(to, 0, (size_t)(share.end - share.begin));
}

talus_status tl_clear_or_copy(tl_device *device, tl_stream *stream, int threads, const tl_step *step) {
    enum { WORTH_A_TEAM = 256 << 10 };
    const tl_compute_calls *calls = device->backend->compute;
    const tl_place *to = &step->to, *from = &step->from;
    if (calls)
        return from->bytes ? calls->copy(stream, to->memory, to->offset, from->memory, from->offset, to->bytes)
                           : calls->zero(stream, to->memory, to->offset, to->bytes);
    tl_team_run(to->bytes < WORTH_A_TEAM ? 1 : threads, clear_or_copy_share, (void *)step);
    return TALUS_OK;
}

static talus_status take_step(talus_context *context, const tl_step *step) {
    if (step->to.bytes == 0)
        return TALUS_OK;
    return context->recording ? tl_record_step(context, step)
                              : tl_clear_or_copy(context->device, context->stream, context->threads, step);
}

talus_status talus_buffer_zero(talus_context *context, talus_buffer *buffer, int64_t offset, int64_t count) {
    tl_step step = {0};
    TL_TRY(find_part(__func__, context, buffer, offset, count, &step.to));
    return take_step(context, &step);
}

static bool overlap(const tl_device *device, const tl_place *a, const tl_place *b) {
    if (device->kind == TL_OPENCL && a->memory.handle != b->memory.handle)
        return false;
    const uintptr_t first = (uintptr_t)a->memory.handle + a->offset, second = (uintptr_t)b->memory.handle + b->offset;
    return first < second + b->bytes && second < first + a->bytes;
}

talus_status talus_buffer_copy(talus_context *context, talus_buffer *to, int64_t to_offset, const talus_buffer *from,
                               int64_t from_offset, int64_t count) {
    tl_step step = {0};
    TL_TRY(find_part(__func__, context, to, to_offset, count, &step.to));
    TL_TRY(find_part(__func__, context, from, from_offset, count, &step.from));
    if (to->type != from->type)
        return tl_fail(TALUS_BAD_INPUT, "%s: cannot copy %s to %s; convert them with a kernel", __func__,
                       tl_type_name(from->type), tl_type_name(to->type));
    if (overlap(context->device, &step.to, &step.from))
        return tl_fail(TALUS_BAD_INPUT, "%s: the two parts overlap; copy by way of another buffer", __func__);
    return take_step(context, &step);
}
