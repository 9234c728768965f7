#include "algorithms/operands.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/shape.h"

#include <inttypes.h>

enum { ALIGNMENT = 256 };

const char *tl_element_name(int32_t type) {
    return type == TALUS_RAW ? "raw bytes" : tl_dtype_name((talus_dtype)type);
}

talus_status tl_argument_type(const char *name, const talus_argument *argument, int32_t *type) {
    bool is_buffer = argument->kind == TALUS_GIVEN_BUFFER;
    if (!is_buffer && argument->kind != TALUS_GIVEN_HOST)
        return tl_fail(TALUS_BAD_INPUT, "%s is no array; give a talus_host, talus_whole or talus_part", name);
    if (!argument->pointer && (is_buffer || argument->count))
        return tl_fail(TALUS_BAD_INPUT, "%s is NULL; give an array", name);
    *type = is_buffer ? ((const talus_buffer *)argument->pointer)->type : argument->type;
    if (*type != TALUS_RAW && (*type < 0 || *type >= TL_DTYPE_COUNT))
        return tl_fail(TALUS_BAD_INPUT, "%s has the type %d; give a talus_dtype, or TALUS_RAW", name, *type);
    return TALUS_OK;
}

talus_status tl_argument_keys(const char *name, const talus_argument *argument, int32_t *type, tl_key_type *keys) {
    static const uint64_t infinities[TL_DTYPE_COUNT] = {
        [TALUS_F32] = 0x7F800000, [TALUS_F64] = 0x7FF0000000000000, [TALUS_BF16] = 0x7F80, [TALUS_F16] = 0x7C00};
    TL_TRY(tl_argument_type(name, argument, type));
    if (*type == TALUS_RAW)
        return tl_fail(TALUS_BAD_INPUT, "%s is raw bytes, which have no order; give numbers", name);
    bool is_unsigned = *type == TALUS_U8 || *type == TALUS_U16 || *type == TALUS_U32 || *type == TALUS_U64;
    int64_t bytes = (int64_t)tl_dtype_size((talus_dtype)*type);
    *keys = (tl_key_type){is_unsigned ? 0 : (uint64_t)1 << (8 * bytes - 1), infinities[*type], bytes};
    return TALUS_OK;
}

talus_status tl_operand_take(talus_context *context, const char *name, const talus_argument *argument, int64_t count,
                             int64_t bytes, tl_operand *operand) {
    int32_t type = 0;
    TL_TRY(tl_argument_type(name, argument, &type));
    if (count < 0 || count > TL_MAX_ELEMENTS)
        return tl_fail(TALUS_BAD_INPUT, "the count is %" PRId64 "; give one from 0 to 2^46", count);
    tl_device *device = tl_context_device(context);
    const talus_buffer *buffer = argument->kind == TALUS_GIVEN_BUFFER ? argument->pointer : NULL;
    int64_t unit = type == TALUS_RAW ? 1 : (int64_t)tl_dtype_size((talus_dtype)type),
            first = buffer ? argument->integer : 0;
    int64_t all = buffer ? buffer->count : argument->count;
    if (first < 0 || first > all)
        return tl_fail(TALUS_BAD_INPUT, "%s starts at element %" PRId64 " of %" PRId64 "; start within it", name, first,
                       all);
    if ((all - first) / (bytes / unit) < count)
        return tl_fail(TALUS_BAD_INPUT, "%s has %" PRId64 " elements, but %" PRId64 " are needed; give a larger array",
                       name, (all - first) / (bytes / unit), count);
    if (buffer && buffer->device != device)
        return tl_fail(TALUS_BAD_INPUT, "%s is on %s, but the context is on %s; copy it through the host", name,
                       buffer->device->name, device->name);
    *operand = tl_working_memory(count * bytes);
    if (buffer)
        operand->view =
            (talus_buffer){device, buffer->memory, buffer->offset + (size_t)(first * unit), TALUS_RAW, count * bytes};
    else if (device->kind == TL_CPU && argument->pointer)
        operand->view =
            (talus_buffer){device, {(void *)argument->pointer, (size_t)(count * bytes)}, 0, TALUS_RAW, count * bytes};
    else
        operand->host = (void *)argument->pointer;
    return TALUS_OK;
}

uintptr_t tl_operand_start(const tl_operand *operand) {
    return operand->host ? (uintptr_t)operand->host : (uintptr_t)operand->view.memory.handle + operand->view.offset;
}

bool tl_operands_overlap(const tl_operand *a, const tl_operand *b) {
    bool by_handle = a->view.device && a->view.device->kind == TL_OPENCL;
    if (a->view.device != b->view.device || (by_handle && a->view.memory.handle != b->view.memory.handle))
        return false;
    return tl_operand_start(a) < tl_operand_start(b) + (size_t)b->view.count &&
           tl_operand_start(b) < tl_operand_start(a) + (size_t)a->view.count;
}

talus_status tl_operands_place(talus_context *context, tl_operand *operands, int count) {
    int64_t bytes = ALIGNMENT;
    for (int i = 0; i < count; i++)
        bytes += operands[i].view.device ? 0 : tl_round_up(operands[i].view.count, ALIGNMENT);
    talus_buffer next;
    TL_TRY(tl_context_scratch(context, bytes, &next));
    for (tl_operand *operand = operands; operand < operands + count; operand++) {
        if (operand->view.device)
            continue;
        next.count = operand->view.count;
        operand->view = next;
        next.offset += (size_t)tl_round_up(next.count, ALIGNMENT);
        if (operand->host && !operand->is_output)
            TL_TRY(talus_buffer_write(context, &operand->view, 0, next.count, operand->host));
    }
    return TALUS_OK;
}

talus_status tl_operand_return(talus_context *context, const tl_operand *operand) {
    return operand->host ? talus_buffer_read(context, &operand->view, 0, operand->view.count, operand->host) : TALUS_OK;
}
