/* The public calls on programs. */
#include "core/calls.h"
#include "core/os/clock.h"
#include "core/os/command.h"
#include "core/suggest.h"
#include "kernel/launch/launch.h"

#include <stdlib.h>
#include <string.h>

tl_device *tl_program_runner(const talus_program *program) {
    return program->stand_in ? program->stand_in->device : program->device;
}

static bool tells_devices_apart(const char *flat) {
    return tl_mentions(flat, "TALUS_ON_", true) || tl_mentions(flat, "__CUDA", true) ||
           tl_mentions(flat, "__OPENCL", true);
}

/* What the C compiler saw of a file holds for a GPU too, unless the text can tell them apart. */
static talus_status build_for_gpu(talus_program *program, const tl_origin *origin, tl_device *device) {
    const char *flat = program->flat.data;
    const bool asks = origin->is_string || (!device->only_compiles && (!device->has_f64 || tells_devices_apart(flat)));
    tl_text_printf(&program->source, "%s", asks ? "#define TALUS_DESCRIBED_\n" : "");
    TL_TRY(tl_write_source(device, flat, &program->source));
    if (asks)
        tl_append_describer(device, &program->source);
    TL_TRY(tl_build_for_gpu(program, device));
    if (!asks)
        TL_TRY(tl_take_compiled_kernels(program, origin->kept));
    else if (!device->only_compiles)
        TL_TRY(tl_ask_for_kernels(program, device));
    return tl_open_entries(program, device);
}

static talus_status open_stand_in(talus_program *program) {
    tl_device *device;
    if (tl_device_open_opencl_processor(&device) != TALUS_OK)
        return tl_fail(
            TALUS_NO_DEVICE,
            "%s: to run kernels from a string, the CPU needs a C compiler or an OpenCL driver, and has neither; "
            "install gcc, set TALUS_CC to a compiler, or compile the file into your program",
            program->path);
    return tl_context_on(device, NULL, 0, &program->stand_in);
}

static talus_status build(talus_program *program, const tl_origin *origin, bool is_f64) {
    if (!(program->path = tl_arena_format(&program->arena, "%s", origin->path)))
        return tl_out_of_memory();
    tl_text_printf(&program->flat, "%s", is_f64 ? "#define TALUS_REAL_F64\n" : "");
    const bool is_ready = program->device->kind == TL_CPU && !origin->is_string;
    if (is_ready && origin->is_own)
        return tl_take_compiled_kernels(program, origin->kept);
    TL_TRY(tl_flatten(origin, &program->flat));
    if (!origin->is_own)
        TL_TRY(tl_vet(program->flat.data));
    program->prints = tl_mentions(program->flat.data, "printf", false);
    if (is_ready) {
        TL_TRY(tl_write_source(program->device, program->flat.data, &program->source));
        return tl_take_compiled_kernels(program, origin->kept);
    }
    if (program->device->kind == TL_CPU && tl_has_cc())
        return tl_build_for_cpu(program);
    if (program->device->kind == TL_CPU)
        TL_TRY(open_stand_in(program));
    return build_for_gpu(program, origin, tl_program_runner(program));
}

static talus_status make(talus_context *context, const tl_origin *origin, bool is_f64, talus_program **program) {
    talus_program *made = malloc(sizeof *made);
    if (!made)
        return tl_out_of_memory();
    *made = (talus_program){.device = context->device, .is_own = origin->is_own, .lock = TL_MUTEX_INIT};
    const double start = tl_seconds();
    talus_status status = build(made, origin, is_f64);
    made->compile_seconds = tl_seconds() - start;
    if (status == TALUS_OK)
        *program = made;
    else
        talus_program_destroy(made);
    return status;
}

talus_status tl_program_open(talus_context *context, const talus_kernel_file *file, bool is_own,
                             talus_program **program) {
    if (file->version != TALUS_KERNEL_FILE_VERSION)
        return tl_fail(TALUS_BAD_INPUT, "the kernels were compiled for a newer talus than %s; update the library",
                       talus_version());
    const tl_origin origin = {.path = file->path, .text = file->text, .kept = *file->last, .is_own = is_own};
    return make(context, &origin, file->is_f64, program);
}

talus_status talus_program_open(talus_context *context, const talus_kernel_file *file, talus_program **program) {
    TL_REQUIRE(program);
    *program = NULL;
    TL_REQUIRE(context);
    TL_REQUIRE(file);
    return tl_program_open(context, file, false, program);
}

talus_status talus_program_compile(talus_context *context, const char *source, const char *name,
                                   talus_program **program) {
    TL_REQUIRE(program);
    *program = NULL;
    TL_REQUIRE(context);
    TL_REQUIRE(source);
    return make(context, &(tl_origin){.path = name ? name : "source", .text = source, .is_string = true}, false,
                program);
}

talus_status tl_program_compile_own(talus_context *context, const char *source, talus_program **program) {
    return make(context, &(tl_origin){.path = "talus", .text = source, .is_string = true, .is_own = true}, false,
                program);
}

void talus_program_destroy(talus_program *program) {
    if (!program)
        return;
    tl_device *runner = tl_program_runner(program);
    talus_context_destroy(program->stand_in);
    if (program->module) {
        for (int i = 0; i < program->kernel_count; i++)
            runner->backend->compute->release_entry(runner, program->kernels[i].entry);
        runner->backend->compute->unload(runner, program->module);
    }
    tl_checked_destroy(program->checked);
    tl_image_unload(program->library);
    tl_text_release(&program->flat);
    tl_text_release(&program->source);
    tl_arena_release(&program->arena);
    free(program);
}

const char *talus_program_source(const talus_program *program) {
    return program ? tl_text_string(&program->source) : NULL;
}

talus_status talus_program_find(const talus_program *program, const char *name, const talus_kernel **kernel) {
    TL_REQUIRE(kernel);
    *kernel = NULL;
    TL_REQUIRE(program);
    TL_REQUIRE(name);
    for (int i = 0; i < program->kernel_count; i++)
        if (strcmp(program->kernels[i].signature.name, name) == 0) {
            *kernel = &program->kernels[i];
            return TALUS_OK;
        }
    tl_suggestion suggestion = {.word = name};
    for (int i = 0; i < program->kernel_count; i++)
        tl_suggestion_offer(&suggestion, program->kernels[i].signature.name);
    return tl_fail(TALUS_BAD_INPUT, "%s has no kernel \"%.100s\"%s", program->path, name,
                   tl_did_you_mean(suggestion.nearest).text);
}

const talus_kernel *talus_program_kernel(const talus_program *program, int32_t index) {
    return program && index >= 0 && index < program->kernel_count ? &program->kernels[index] : NULL;
}

const talus_kernel_parameter *talus_kernel_get_parameter(const talus_kernel *kernel, int32_t index) {
    return kernel && index >= 0 && index < kernel->signature.parameter_count ? &kernel->parameters[index] : NULL;
}

const talus_kernel_signature *talus_kernel_get_signature(const talus_kernel *kernel) {
    return kernel ? &kernel->signature : NULL;
}
