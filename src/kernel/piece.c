#include "kernel/piece.h"

#include "core/embedded.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_HEADERS = 64 };

typedef struct assembly {
    tl_text *top; /* where headers go */
    const char *headers[MOST_HEADERS];
    int header_count;
} assembly;

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *next_line(const char *line) {
    const char *end = strchr(line, '\n');
    return end ? end + 1 : line + strlen(line);
}

static bool first_sight(assembly *program, const char *header) {
    for (int i = 0; i < program->header_count; i++)
        if (program->headers[i] == header)
            return false;
    if (program->header_count < MOST_HEADERS)
        program->headers[program->header_count++] = header;
    return true;
}

/* An #include of a file that is not embedded stays as it is: such lines are in branches for the CPU. */
static void expand(assembly *program, const char *text, tl_text *to) { // NOLINT(misc-no-recursion): as deep as includes
    static const char directive[] = "#include ";
    for (const char *line = text; *line; line = next_line(line)) {
        const char *path = starts_with(line, directive) ? line + strlen(directive) + 1 : "";
        size_t length = strcspn(path, "\">");
        const char *file = length > 2 ? tl_embedded_find(path, length) : NULL;
        if (!file) {
            if (!starts_with(line, "#pragma once"))
                tl_text_append(to, line, (size_t)(next_line(line) - line));
        } else if (!starts_with(path + length - 2, ".h")) {
            expand(program, file, to);
        } else if (first_sight(program, file)) {
            expand(program, file, program->top);
        }
    }
}

static void forget_macros(const char *text, tl_text *to) {
    static const char directive[] = "#define ";
    for (const char *line = text; *line; line = next_line(line))
        if (starts_with(line, directive)) {
            const char *name = line + strlen(directive);
            tl_text_printf(to, "#undef %.*s\n", (int)strcspn(name, " (\n"), name);
        }
}

static void print_cuda_entry(const tl_piece *const *pieces, int count, tl_text *to) {
    int buffers = 0;
    for (int i = 0; i < count; i++)
        buffers += pieces[i]->buffer_count;
    tl_text_printf(to, "extern \"C\" __global__ void __launch_bounds__(%d, %d) " TL_PROGRAM_ENTRY "(",
                   tl_piece_launch(pieces[0], NULL, NULL, 0).group_size, pieces[0]->resident ? pieces[0]->resident : 2);
    for (int i = 0; i < buffers; i++)
        tl_text_printf(to, "%svoid *b%d", i ? ", " : "", i);
    tl_text_printf(to, ") {\n");
    int64_t first_group = 0;
    for (int i = 0, buffer = 0; i < count; first_group += pieces[i++]->groups) {
        if (i + 1 < count)
            tl_text_printf(to, "    if (blockIdx.x < %" PRId64 ")", first_group + pieces[i]->groups);
        tl_text_printf(to, " {\n%s        return piece%d::run(blockIdx.x - %" PRId64,
                       pieces[i]->waits_itself ? "" : "        talus_follow_previous_launch();\n", i, first_group);
        for (int j = 0; j < pieces[i]->buffer_count; j++)
            tl_text_printf(to, ", talus_any_pointer{b%d}", buffer++);
        tl_text_printf(to, ");\n    }\n");
    }
    tl_text_printf(to, "}\n");
}

talus_status tl_assemble(const tl_device *device, talus_dtype real, const tl_piece *const *pieces, int count,
                         tl_text *source) {
    if (!pieces[0]->path)
        return TALUS_OK;
    bool cuda = device->kind == TL_CUDA, wide = false;
    for (int i = 0; i < count; i++)
        wide |= pieces[i]->wide;
    if (device->has_f64)
        tl_text_printf(source, "%s#define TALUS_HAS_F64\n",
                       cuda ? "" : "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    tl_text_printf(source, "%s%s", real == TALUS_F64 ? "#define TALUS_REAL_F64\n" : "",
                   wide ? "" : "#define TALUS_NARROW_INDEX\n");
    assembly program = {.top = source};
    tl_text body = {0}, piece = {0};
    for (int i = 0; i < count; i++) {
        const char *text = tl_embedded_find(pieces[i]->path, strlen(pieces[i]->path));
        piece.length = 0;
        tl_text_printf(&piece, "%s", pieces[i]->definitions);
        expand(&program, text ? text : "#error a kernel's source is not embedded\n", &piece);
        if (cuda) {
            tl_text_printf(&body, "namespace piece%d {\n%s}\n", i, tl_text_string(&piece));
            forget_macros(tl_text_string(&piece), &body);
        }
    }
    tl_text_printf(source, "%s", tl_text_string(cuda ? &body : &piece));
    if (cuda)
        print_cuda_entry(pieces, count, source);
    bool failed = source->failed || body.failed || piece.failed;
    tl_text_release(&body);
    tl_text_release(&piece);
    return failed ? tl_out_of_memory() : TALUS_OK;
}
