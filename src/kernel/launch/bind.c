/* A launch's range and arguments, checked against the kernel's signature. */
#include "kernel/launch/launch.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_CONSTANT_BYTES = 64 << 10 };

static const char *kind_name(int32_t kind) {
    static const char *const names[] = {"an integer", "a real number", "a struct", "a host array", "a buffer"};
    return kind >= TALUS_GIVEN_INTEGER && kind <= TALUS_GIVEN_BUFFER ? names[kind - 1] : "an unknown kind of argument";
}

/* Bytes are in the order of the host, which is that of every device: the least first. */
static talus_status bind_integer(const talus_kernel_parameter *parameter, const talus_argument *given, char *value) {
    const int64_t type = parameter->type, number = given->integer;
    const bool is_signed = type == TALUS_I8 || type == TALUS_I16 || type == TALUS_I32 || type == TALUS_I64;
    const bool is_huge = given->type == TALUS_U64 && number < 0;
    const int64_t above = parameter->bytes == 8 ? number >> 63 : number >> (8 * parameter->bytes - is_signed);
    if (is_huge && type != TALUS_U64)
        return tl_fail(TALUS_BAD_INPUT, "%" PRIu64 " does not fit in %s", (uint64_t)number, parameter->type_name);
    if (!is_huge && above != 0 && !(is_signed && above == -1))
        return tl_fail(TALUS_BAD_INPUT, "%" PRId64 " does not fit in %s", number, parameter->type_name);
    memcpy(value, &number, (size_t)parameter->bytes);
    return TALUS_OK;
}

static talus_status bind_value(const talus_kernel_parameter *parameter, const talus_argument *given, char *value) {
    const bool is_real = parameter->type == TALUS_F32 || parameter->type == TALUS_F64;
    if (given->kind == TALUS_GIVEN_STRUCT) {
        if (given->count != parameter->bytes || !given->pointer)
            return tl_fail(TALUS_BAD_INPUT, "%s has %" PRId64 " bytes, and %" PRId64 " were given",
                           parameter->type_name, parameter->bytes, given->pointer ? given->count : 0);
        memcpy(value, given->pointer, (size_t)parameter->bytes);
    } else if (is_real && (given->kind == TALUS_GIVEN_REAL || given->kind == TALUS_GIVEN_INTEGER)) {
        const double real = given->kind == TALUS_GIVEN_REAL ? given->real
                            : given->type == TALUS_U64      ? (double)(uint64_t)given->integer
                                                            : (double)given->integer;
        const float narrow = (float)real;
        memcpy(value, parameter->type == TALUS_F32 ? (const void *)&narrow : &real, (size_t)parameter->bytes);
    } else if (parameter->type != TALUS_RAW && given->kind == TALUS_GIVEN_INTEGER) {
        return bind_integer(parameter, given, value);
    } else {
        return tl_fail(TALUS_BAD_INPUT, "it takes one %s, and %s was given", parameter->type_name,
                       kind_name(given->kind));
    }
    return TALUS_OK;
}

/* An array of numbers may stand for one of structs of them, and one of 16-bit floats for their bits. */
static bool suits(const talus_kernel_parameter *parameter, int32_t type) {
    if (type == parameter->type || type == TALUS_RAW)
        return true;
    if (parameter->type == TALUS_RAW)
        return parameter->bytes % (int64_t)tl_type_size(type) == 0;
    return parameter->type == TALUS_U16 && (type == TALUS_F16 || type == TALUS_BF16);
}

static talus_status place_host_array(const talus_argument *given, tl_place *place) {
    const size_t size = tl_type_size(given->type);
    if (size == 0)
        return tl_fail(TALUS_BAD_INPUT, "the array's type is %d; use a talus_dtype or TALUS_RAW", given->type);
    if (given->count < 0 || given->count > INT64_MAX / 16 || (given->count > 0 && !given->pointer))
        return tl_fail(TALUS_BAD_INPUT, "the array has %" PRId64 " elements%s", given->count,
                       given->pointer ? "" : " at NULL");
    const size_t bytes = (size_t)given->count * size;
    *place = (tl_place){{(void *)given->pointer, bytes}, 0, bytes, true};
    return TALUS_OK;
}

static talus_status place_buffer(const tl_device *device, const talus_argument *given, tl_place *place) {
    const talus_buffer *buffer = given->pointer;
    if (!buffer)
        return tl_fail(TALUS_BAD_INPUT, "the buffer is NULL");
    if (buffer->device->backend != device->backend)
        return tl_fail(TALUS_BAD_INPUT, "the buffer is on %s, and the kernel on %s; make one there",
                       buffer->device->name, device->name);
    if (given->integer < 0 || given->integer > buffer->count)
        return tl_fail(TALUS_BAD_INPUT, "element %" PRId64 " is outside a buffer of %" PRId64, given->integer,
                       buffer->count);
    const size_t size = tl_type_size(buffer->type);
    *place = (tl_place){buffer->memory, buffer->offset + (size_t)given->integer * size,
                        (size_t)(buffer->count - given->integer) * size, false};
    return TALUS_OK;
}

static talus_status bind_array(const tl_device *device, const talus_kernel_parameter *parameter,
                               const talus_argument *given, tl_place *place) {
    if (given->kind != TALUS_GIVEN_HOST && given->kind != TALUS_GIVEN_BUFFER)
        return tl_fail(TALUS_BAD_INPUT, "it takes an array of %s, and %s was given", parameter->type_name,
                       kind_name(given->kind));
    TL_TRY(given->kind == TALUS_GIVEN_HOST ? place_host_array(given, place) : place_buffer(device, given, place));
    const int32_t type = place->is_host ? given->type : ((const talus_buffer *)given->pointer)->type;
    if (!suits(parameter, type))
        return tl_fail(TALUS_BAD_INPUT, "it takes an array of %s, and one of %s was given; convert it",
                       parameter->type_name, tl_type_name(type));
    const uintptr_t start =
        place->offset + (device->kind == TL_OPENCL && !place->is_host ? 0 : (uintptr_t)place->memory.handle);
    if (parameter->type != TALUS_RAW && (start & (uintptr_t)(parameter->bytes - 1)) != 0 && place->bytes > 0)
        return tl_fail(TALUS_BAD_INPUT, "the array does not start at a multiple of %" PRId64 " bytes; align it",
                       parameter->bytes);
    if (parameter->mark == TALUS_MARK_CONST && place->bytes > MOST_CONSTANT_BYTES)
        return tl_fail(TALUS_BAD_INPUT, "constant memory holds 64 KiB, and the array has %s; mark it TALUS_IN",
                       tl_bytes_label((double)place->bytes).text);
    return TALUS_OK;
}

static talus_status bind_range(int rank, const int64_t *range, tl_bound *bound) {
    if (rank < 1 || rank > 3 || !range)
        return tl_fail(TALUS_BAD_INPUT, "its range has %d axes; give 1 to 3", range ? rank : 0);
    bound->points = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t size = bound->range[axis] = axis < rank ? range[axis] : 1;
        if (size < 0)
            return tl_fail(TALUS_BAD_INPUT, "axis %d of its range is %" PRId64 "; a size is 0 or more", axis, size);
        if (__builtin_mul_overflow(bound->points, size, &bound->points) || bound->points > (int64_t)1 << 48)
            return tl_fail(TALUS_BAD_INPUT, "its range has more than 2^48 points; split the work");
    }
    return TALUS_OK;
}

static talus_status refuse_count(const talus_kernel *kernel, int count) {
    tl_text names = {0};
    for (int i = 0; i < kernel->signature.parameter_count; i++)
        tl_text_printf(&names, "%s%s", i ? ", " : "", kernel->parameters[i].name);
    tl_set_message("it takes %d arguments (%s), and was given %d", (int)kernel->signature.parameter_count,
                   tl_text_string(&names), count);
    tl_text_release(&names);
    return TALUS_BAD_INPUT;
}

talus_status tl_bind(const talus_kernel *kernel, int rank, const int64_t *range, int count,
                     const talus_argument *arguments, tl_bound *bound) {
    const talus_program *program = kernel->program;
    bound->kernel = kernel;
    bound->has_host_arrays = false;
    talus_status status = bind_range(rank, range, bound);
    if (status == TALUS_OK && (count != kernel->signature.parameter_count || (count > 0 && !arguments)))
        status = refuse_count(kernel, arguments ? count : 0);
    for (int i = 0; i < count && status == TALUS_OK; i++) {
        const talus_kernel_parameter *parameter = &kernel->parameters[i];
        bound->places[i] = (tl_place){0};
        status = parameter->mark == TALUS_MARK_VAL
                     ? bind_value(parameter, &arguments[i], bound->values + kernel->value_offsets[i])
                     : bind_array(program->device, parameter, &arguments[i], &bound->places[i]);
        bound->has_host_arrays |= bound->places[i].is_host;
        if (status != TALUS_OK)
            tl_prefix_message("argument %d (%s)", i + 1, parameter->name);
    }
    return status == TALUS_OK ? status : tl_fail_at(status, "%s: kernel %s", program->path, kernel->signature.name);
}
