/* A program's kernels and their parameters: from the tables that the C compiler made, or by asking a GPU. */
#include "core/numbers.h"
#include "kernel/launch/launch.h"

#include <string.h>

enum { MOST_KERNELS = 256, MOST_LINES = 1 + MOST_KERNELS * (1 + TL_MOST_ARGUMENTS), LARGEST_GROUP = 1024 };

/* talus_line_ of talus/kernel/gpu.h. The first line's `bytes` counts them all. */
typedef struct line {
    int32_t mark, type, bytes;
    char names[116];
} line;

static talus_status make_room(talus_program *program, int count) {
    if (count == 0 || count > MOST_KERNELS)
        return tl_fail(TALUS_BAD_INPUT, "%s has %s kernels; it needs 1 to %d of TALUS_ITEM_KERNEL or TALUS_KERNEL",
                       program->path, count ? "too many" : "no", MOST_KERNELS);
    program->kernels = tl_arena_alloc(&program->arena, (size_t)count, sizeof(talus_kernel));
    talus_kernel_parameter *parameters =
        tl_arena_alloc(&program->arena, (size_t)count * TL_MOST_ARGUMENTS, sizeof *parameters);
    if (!program->kernels || !parameters)
        return tl_out_of_memory();
    program->kernel_count = count;
    for (int64_t i = 0; i < count; i++) {
        program->kernels[i].program = program;
        program->kernels[i].parameters = parameters + i * TL_MOST_ARGUMENTS;
    }
    return TALUS_OK;
}

/* Each value is aligned as strictly as a type of its size can ask. */
static talus_status settle(talus_kernel *kernel) {
    const char *path = kernel->program->path, *name = kernel->signature.name;
    int64_t end = 0;
    for (int i = 0; i < kernel->signature.parameter_count; i++) {
        const talus_kernel_parameter *parameter = &kernel->parameters[i];
        if (parameter->bytes < 1 || strcmp(parameter->type_name, "_Bool") == 0 ||
            strcmp(parameter->type_name, "bool") == 0 || strcmp(parameter->type_name, "size_t") == 0 ||
            strchr(parameter->type_name, '*'))
            return tl_fail(TALUS_BAD_INPUT, "%s: kernel %s: no GPU can take %s as %s; use a type such as int32_t", path,
                           name, parameter->name, parameter->type_name);
        if (parameter->mark != TALUS_MARK_VAL)
            continue;
        end = tl_round_up(end, tl_min(parameter->bytes & -parameter->bytes, TL_VALUE_ALIGNMENT));
        kernel->value_offsets[i] = (int)end;
        if ((end += parameter->bytes) > TL_MOST_VALUE_BYTES)
            return tl_fail(TALUS_BAD_INPUT, "%s: kernel %s: its values pass %d bytes at %s; make that a TALUS_CONST",
                           path, name, TL_MOST_VALUE_BYTES, parameter->name);
    }
    return TALUS_OK;
}

talus_status tl_take_compiled_kernels(talus_program *program, const talus_compiled_ *last) {
    int count = 0;
    for (const talus_compiled_ *made = last; made; made = made->next)
        count += made->parameters != NULL;
    TL_TRY(make_room(program, count));
    const int version = program->device->isa == TL_ISA_AVX512 ? 2 : program->device->isa == TL_ISA_AVX2;
    for (const talus_compiled_ *made = last; made; made = made->next) {
        if (!made->parameters)
            continue;
        talus_kernel *kernel = &program->kernels[--count];
        kernel->signature = (talus_kernel_signature){made->name, made->group_size, 0};
        kernel->plain = made->entries[0];
        kernel->vector = made->entries[version] ? made->entries[version] : kernel->plain;
        for (const talus_parameter_ *given = made->parameters; given->name; given++)
            kernel->parameters[kernel->signature.parameter_count++] =
                (talus_kernel_parameter){given->name, given->type_name, given->mark, given->type, given->bytes};
        TL_TRY(settle(kernel));
    }
    return TALUS_OK;
}

/* After n kernels, OpenCL's k-th test reads n + k from the counter, and so holds while k < n. */
void tl_append_describer(const tl_device *device, tl_text *source) {
    const bool cuda = device->kind == TL_CUDA;
    tl_text_printf(source,
                   "#line 1 \"talus's list of kernels\"\n%s void talus_describe(TALUS_GLOBAL talus_line_ *first) {\n"
                   "TALUS_GLOBAL talus_line_ *next = first + 1;\n",
                   cuda ? "extern \"C\" __global__" : "__kernel");
    if (cuda) {
        tl_text_printf(source, "next = talus_describe_(talus_rank_<%d>(), next);\n", MOST_KERNELS);
    } else {
        for (int k = 0; k < MOST_KERNELS; k++)
            tl_text_printf(source, "#if __COUNTER__ > %d\nnext = talus_describe_%d(next);\n#endif\n", 2 * k, k);
        tl_text_printf(source, "#if __COUNTER__ > %d\n#error a file may have %d kernels; split it\n#endif\n",
                       2 * MOST_KERNELS, MOST_KERNELS);
    }
    tl_text_printf(source, "first->bytes = (int)(next - first);\n}\n");
}

/* Cuts the first name out of a line. */
static const char *as_written(char *names) {
    names[strcspn(names, " ")] = '\0';
    char *suffix = strstr(names, TL_RENAMED_SUFFIX);
    if (suffix && strcmp(suffix, TL_RENAMED_SUFFIX) == 0)
        *suffix = '\0';
    return names + (strncmp(names, TL_RENAMED_PREFIX, strlen(TL_RENAMED_PREFIX)) == 0 ? strlen(TL_RENAMED_PREFIX) : 0);
}

static talus_status take_lines(talus_program *program, line *lines, int count) {
    int kernels = 0;
    for (int i = 0; i < count; i++)
        kernels += lines[i].mark < 0;
    TL_TRY(make_room(program, kernels));
    for (int i = 0, k = 0; i < count; k++) {
        talus_kernel *kernel = &program->kernels[k];
        kernel->signature = (talus_kernel_signature){as_written(lines[i].names), lines[i].bytes, 0};
        if (lines[i].bytes < 0 || lines[i].bytes > LARGEST_GROUP)
            return tl_fail(TALUS_BAD_INPUT, "%s: kernel %s: a group has 1 to 1,024 items", program->path,
                           lines[i].names);
        for (i++; i < count && lines[i].mark >= 0; i++) {
            char *space = strchr(lines[i].names, ' ');
            kernel->parameters[kernel->signature.parameter_count++] = (talus_kernel_parameter){
                as_written(lines[i].names), space ? space + 1 : "", lines[i].mark, lines[i].type, lines[i].bytes};
        }
        TL_TRY(settle(kernel));
    }
    return TALUS_OK;
}

static talus_status read_lines(talus_program *program, tl_device *device, tl_stream *stream, tl_entry *describer,
                               tl_buffer room) {
    const tl_backend *backend = device->backend;
    line first = {0};
    TL_TRY(backend->compute->launch(
        stream,
        &(tl_grid_launch){describer, {1, 1, 1}, {1, 1, 1}, 1, (void *[]){&room.handle}, (size_t[]){sizeof(void *)}}));
    TL_TRY(backend->download(stream, &first, room, 0, sizeof first));
    if (first.bytes < 1 || first.bytes > MOST_LINES)
        return tl_fail(TALUS_DEVICE_FAILED, "%s gave a wrong list of kernels; run `talus doctor`", device->name);
    line *lines = tl_arena_alloc(&program->arena, (size_t)first.bytes, sizeof *lines);
    if (!lines)
        return tl_out_of_memory();
    TL_TRY(backend->download(stream, lines, room, 0, (size_t)first.bytes * sizeof *lines));
    return take_lines(program, lines + 1, first.bytes - 1);
}

/* On a stream of its own, so that it waits for nobody's work. */
talus_status tl_ask_for_kernels(talus_program *program, tl_device *device) {
    const tl_backend *backend = device->backend;
    tl_stream *stream = NULL;
    tl_entry *describer = NULL;
    tl_buffer room = {0};
    int most_items;
    talus_status status =
        backend->compute->open_entry(device, program->module, "talus_describe", &describer, &most_items);
    status = status ? status : backend->open_stream(device, &stream);
    status = status ? status : backend->allocate(device, MOST_LINES * sizeof(line), &room);
    status = status ? status : read_lines(program, device, stream, describer, room);
    backend->close_stream(stream);
    backend->release(device, room);
    backend->compute->release_entry(device, describer);
    return status;
}
