/* From source to a loaded program, through the disk cache. */
#include "core/cache.h"
#include "core/numbers.h"
#include "kernel/program/program.h"
#include "kernel/text/tokens.h"

#include <stdlib.h>
#include <string.h>

static const char cache_kind[] = "kernels";

talus_status tl_build(const tl_builder *builder, const char *source) {
    tl_text key = {0}, binary = {0};
    tl_text_printf(&key, "%s\n%s", builder->identity, source);
    talus_status status = key.failed ? tl_out_of_memory() : TALUS_OK;
    /* One that does not load is built again: the driver may have changed in a way that the key does not show. */
    if (status == TALUS_OK &&
        !(tl_cache_get(cache_kind, key.data, &binary) && builder->load(builder->state, &binary) == TALUS_OK)) {
        tl_text_release(&binary);
        status = builder->compile(builder->state, source, &binary);
        if (status == TALUS_OK && binary.failed)
            status = tl_out_of_memory();
        if (status == TALUS_OK) {
            tl_cache_put(cache_kind, key.data, binary.data, binary.length);
            status = builder->load(builder->state, &binary);
        }
    }
    tl_text_release(&key);
    tl_text_release(&binary);
    return status;
}

/* Appends the file and line for which line `number` of the source stands. */
static void append_origin(const char *source, long number, tl_text *to) {
    const char *start = source;
    for (const char *end; number > 1 && (end = strchr(start, '\n')); number--)
        start = end + 1;
    tl_lexer lexer = tl_lexer_start(source, "");
    tl_token token;
    do
        token = tl_next_token(&lexer);
    while (token.kind != TL_TOKEN_END && token.start < start);
    tl_text_printf(to, "%.*s:%d", token.file_length, token.file, token.line);
}

/* NVRTC writes "file(12): error", PoCL "error: file:12:5:", and NVIDIA's OpenCL, which ignores #line,
 * "<kernel>:912:5:". All become "file:12:", at the start of a line. */
static void append_plainly(const char *source, const char *line, size_t length, tl_text *to) {
    static const char lead[] = "error: ", whole[] = "<kernel>:";
    const size_t skipped = strncmp(line, lead, strlen(lead)) == 0 ? strlen(lead) : 0;
    const char *open = memchr(line, '(', length);
    const size_t digits = open ? strspn(open + 1, "0123456789") : 0;
    if (strncmp(line, whole, strlen(whole)) == 0 && line[strlen(whole)] > '0' && line[strlen(whole)] <= '9') {
        char *rest;
        append_origin(source, strtol(line + strlen(whole), &rest, 10), to);
        tl_text_printf(to, "%.*s\n", (int)(line + length - rest), rest);
    } else if (digits > 0 && strncmp(open + 1 + digits, "):", 2) == 0) {
        const char *rest = open + digits + 2;
        tl_text_printf(to, "%.*s:%.*s%.*s\n", (int)(open - line), line, (int)digits, open + 1,
                       (int)(line + length - rest), rest);
    } else if (length > skipped) {
        tl_text_printf(to, "%.*s\n", (int)(length - skipped), line + skipped);
    }
}

/* The back ends put a line of their own before the compiler's words, and call the failure internal. */
static talus_status blame_the_text(const tl_device *device, const char *source) {
    tl_text plain = {0};
    for (const char *end = strchr(talus_error(), '\n'); end; end = strchr(end + 1, '\n'))
        append_plainly(source, end + 1, strcspn(end + 1, "\n"), &plain);
    if (plain.length)
        tl_set_message("%.3900s(from the compiler of %s)", tl_text_string(&plain), device->name);
    tl_text_release(&plain);
    return TALUS_BAD_INPUT;
}

typedef struct gpu_build {
    talus_program *program;
    tl_device *device;
} gpu_build;

static talus_status compile_for_gpu(void *state, const char *source, tl_text *binary) {
    tl_device *device = ((gpu_build *)state)->device;
    talus_status status = device->backend->compile(device, source, binary);
    return status == TALUS_INTERNAL ? blame_the_text(device, source) : status;
}

static talus_status load_on_gpu(void *state, const tl_text *binary) {
    const gpu_build *build = state;
    tl_device *device = build->device;
    return device->only_compiles ? TALUS_OK : device->backend->compute->load(device, binary, &build->program->module);
}

talus_status tl_build_for_gpu(talus_program *program, tl_device *device) {
    tl_builder builder = {device->compiler, compile_for_gpu, load_on_gpu, &(gpu_build){program, device}};
    return program->source.failed ? tl_out_of_memory() : tl_build(&builder, program->source.data);
}

talus_status tl_open_entries(talus_program *program, tl_device *device) {
    static const char *const spellings[][2] = {{"", ""}, {TL_RENAMED_PREFIX, ""}, {"", TL_RENAMED_SUFFIX}};
    for (int i = 0; i < program->kernel_count && program->module; i++) {
        talus_kernel *kernel = &program->kernels[i];
        talus_status status = TALUS_OK;
        for (int k = 0; k < TL_LENGTH(spellings) && !kernel->entry; k++) {
            const char *name = tl_arena_format(&program->arena, "talus_entry_%s%s%s", spellings[k][0],
                                               kernel->signature.name, spellings[k][1]);
            status = name ? device->backend->compute->open_entry(device, program->module, name, &kernel->entry,
                                                                 &kernel->most_items)
                          : tl_out_of_memory();
        }
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s: kernel %s", program->path, kernel->signature.name);
    }
    return TALUS_OK;
}
