/* Strings compiled for the CPU, by the system's C compiler. */
#include "core/numbers.h"
#include "core/os/command.h"
#include "core/os/file.h"
#include "core/os/library.h"
#include "kernel/program/program.h"

#include <string.h>

enum { MOST_WORDS = 48, MOST_IMAGE_BYTES = 1 << 30, MOST_SECONDS = 600 };

static bool find_cc(tl_scratch *cc) {
    const char *asked = tl_environment("TALUS_CC");
    return asked ? tl_command_find(asked, cc)
                 : tl_command_find("cc", cc) || tl_command_find("gcc", cc) || tl_command_find("clang", cc);
}

bool tl_has_cc(void) {
    return find_cc(&(tl_scratch){0});
}

typedef struct cc_build {
    tl_scratch cc;
    const char *const *flags;
    void **library;
    tl_text *image;
} cc_build;

static bool is_dialects(const char *line) {
    return strncmp(line, "talus/kernel", strlen("talus/kernel")) == 0;
}

/* From the first line that reports an error, and without the notes on how the dialect's macros expand. */
static talus_status explain(const cc_build *build, const char *output) {
    const char *first = strstr(output, "error: ");
    if (!first || strstr(output, "cannot execute") || strstr(output, "math.h: No such file"))
        return tl_fail(TALUS_NO_DEVICE, "%s cannot build a library; reinstall it, or set TALUS_CC to another:\n%.2000s",
                       build->cc.path, output);
    if (strstr(output, "undefined reference"))
        first = strstr(output, "undefined reference");
    while (first > output && first[-1] != '\n')
        first--;
    if (is_dialects(first)) /* so what leads up to it has the user's line */
        first = output;
    tl_text kept = {0};
    for (const char *line = first, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *note = strstr(line, ": note: ");
        if (!is_dialects(line) || !note || note > end)
            tl_text_append(&kept, line, (size_t)(end + 1 - line));
    }
    tl_set_message("%.3000s(from the compiler of cpu)", tl_text_string(&kept));
    tl_text_release(&kept);
    return TALUS_BAD_INPUT;
}

static talus_status compile_in(const tl_scratch *folder, const cc_build *build, const char *source, tl_text *binary) {
    const tl_scratch input = tl_scratch_path(folder, "kernels.c"), result = tl_scratch_path(folder, "kernels.so");
    TL_TRY(tl_file_write_unsynced(input.path, &(tl_bytes){source, strlen(source)}, 1));
    const char *words[MOST_WORDS] = {build->cc.path, "-o", result.path, input.path};
    for (int i = 0; build->flags[i]; i++)
        words[4 + i] = build->flags[i];
    tl_text output = {0};
    talus_status status = tl_command_run(words, MOST_SECONDS, &output);
    if (status == TALUS_OK)
        status = tl_file_exists(result.path) ? tl_file_read(result.path, MOST_IMAGE_BYTES, binary)
                                             : explain(build, tl_text_string(&output));
    tl_text_release(&output);
    return status;
}

static talus_status compile(void *state, const char *source, tl_text *binary) {
    tl_scratch folder;
    TL_TRY(tl_scratch_open(&folder));
    talus_status status = compile_in(&folder, state, source, binary);
    tl_scratch_close(&folder);
    return status;
}

static talus_status load(void *state, const tl_text *binary) {
    const cc_build *build = state;
    TL_TRY(tl_image_load(binary, build->library));
    if (build->image)
        tl_text_append(build->image, binary->data, binary->length);
    return TALUS_OK;
}

talus_status tl_build_with_cc(const char *source, const char *const *flags, void **library, tl_text *image) {
    static const char *const always[] = {"-std=c11",
                                         "-shared",
                                         "-fPIC",
                                         "-fvisibility=hidden",
                                         "-fsigned-char",
                                         "-Wl,-z,defs",
                                         "-Werror=incompatible-pointer-types",
                                         "-Werror=int-conversion",
                                         "-Wno-unknown-pragmas",
                                         "-lm"};
    const char *all[MOST_WORDS] = {0};
    cc_build build = {.flags = all, .library = library, .image = image};
    if (!find_cc(&build.cc))
        return tl_fail(TALUS_NO_DEVICE, "there is no C compiler (cc, gcc or clang); install one, or set TALUS_CC");
    memcpy(all, always, sizeof always);
    for (int i = 0; flags[i]; i++)
        all[TL_LENGTH(always) + i] = flags[i];
    tl_text identity = {0};
    tl_text_printf(&identity, "%s %s", build.cc.path, tl_path_identity(build.cc.path).text);
    for (int i = 0; all[i]; i++)
        tl_text_printf(&identity, " %s", all[i]);
    talus_status status =
        identity.failed ? tl_out_of_memory() : tl_build(&(tl_builder){identity.data, compile, load, &build}, source);
    tl_text_release(&identity);
    return status;
}

talus_status tl_write_cpu_source(const tl_device *cpu, const char *flat, tl_text *source) {
    tl_text_printf(source, "#define TALUS_FROM_STRING_\n");
    TL_TRY(tl_write_source(cpu, flat, source));
    tl_text_printf(source, "\n__attribute__((visibility(\"default\"))) const talus_compiled_ *talus_compiled(void) {\n"
                           "    return talus_last_compiled_;\n}\n");
    return source->failed ? tl_out_of_memory() : TALUS_OK;
}

const talus_compiled_ *tl_compiled_in(void *library) {
    const talus_compiled_ *(*list)(void);
    return tl_library_bind(library, "talus_compiled", &list) ? list() : NULL;
}

talus_status tl_build_for_cpu(talus_program *program) {
#define OPTIMISED "-O3", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"
    static const char *const flags[][13] = {
        [TL_ISA_GENERIC] = {OPTIMISED},
        [TL_ISA_AVX2] = {OPTIMISED, "-mavx2", "-mfma"},
        [TL_ISA_AVX512] = {OPTIMISED, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma",
                           "-mprefer-vector-width=512"},
        [TL_ISA_NEON] = {OPTIMISED},
    };
    TL_TRY(tl_write_cpu_source(program->device, program->flat.data, &program->source));
    TL_TRY(tl_build_with_cc(program->source.data, flags[program->device->isa], &program->library, NULL));
    return tl_take_compiled_kernels(program, tl_compiled_in(program->library));
}
