/* Check mode: before a pass runs on its device, the kernel's text runs on the CPU, on copies of the arrays, and with
 * every access watched. */
#include "core/embedded.h"
#include "core/numbers.h"
#include "core/os/command.h"
#include "core/os/library.h"
#include "kernel/check/shadow.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_MARGIN = 1 << 20, MOST_MARGIN = 1 << 28, BLOCK_ALIGNMENT = 256 };

typedef struct tl_checked {
    void *library;
    tl_text image;
    void (*start_watching)(tl_watch *watch);
} tl_checked;

void tl_checked_destroy(tl_checked *checked) {
    if (checked) {
        tl_image_unload(checked->library);
        tl_text_release(&checked->image);
    }
    free(checked);
}

static talus_status build(talus_program *program) {
    static const char hooks[] = "kernel/check/hooks.kernel.h";
    static const char *const flags[] = {"-O0",
                                        "-gdwarf-4",
                                        "-fwrapv",
                                        "-fno-builtin-printf",
                                        "-U_FORTIFY_SOURCE",
                                        "-fsanitize=thread,bounds,integer-divide-by-zero",
                                        "-nodefaultlibs",
                                        "-lc",
                                        "-lgcc",
                                        NULL};
    tl_checked *made = calloc(1, sizeof *made);
    if (!made)
        return tl_out_of_memory();
    tl_text source = {0};
    talus_status status =
        tl_flatten(&(tl_origin){hooks, tl_embedded_find(hooks, strlen(hooks)), .is_own = true}, &source);
    status = status ? status : tl_write_cpu_source(&(tl_device){.kind = TL_CPU}, program->flat.data, &source);
    status = status ? status : tl_build_with_cc(source.data, flags, &made->library, &made->image);
    tl_text_release(&source);
    if (status == TALUS_OK && tl_library_bind(made->library, "talus_start_watching", &made->start_watching)) {
        program->checked = made;
        return TALUS_OK;
    }
    tl_checked_destroy(made);
    return tl_fail_at(status ? status : TALUS_INTERNAL, "check mode");
}

static talus_status find_entry(const talus_kernel *kernel, talus_entry_ **entry) {
    const talus_compiled_ *made = tl_compiled_in(kernel->program->checked->library);
    while (made && strcmp(made->name, kernel->signature.name) != 0)
        made = made->next;
    bool is_alike = made && made->group_size == kernel->signature.group_size;
    for (int i = 0; is_alike && i < kernel->signature.parameter_count; i++)
        is_alike = made->parameters[i].bytes == kernel->parameters[i].bytes &&
                   made->parameters[i].mark == kernel->parameters[i].mark;
    if (!is_alike || made->parameters[kernel->signature.parameter_count].name)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: kernel %s is declared otherwise for the CPU, where checks run; check it on the CPU",
                       kernel->program->path, kernel->signature.name);
    *entry = made->entries[0];
    return TALUS_OK;
}

/* Arguments in one block of the device's memory share a region, from the first one's start to the last one's end. */
static int join_region(tl_shadow *shadow, int argument) {
    const tl_bound *bound = shadow->bound;
    const talus_kernel_parameter *parameters = bound->kernel->parameters;
    const tl_place *place = &bound->places[argument];
    int first = 0;
    while (parameters[first].mark == TALUS_MARK_VAL || bound->places[first].memory.handle != place->memory.handle)
        first++;
    const int index = first < argument ? shadow->region_of[first] : shadow->region_count++;
    tl_region *region = &shadow->regions[index];
    if (first == argument)
        *region = (tl_region){.offset = place->offset, .grain = sizeof(int64_t)};
    const int64_t end = tl_max((int64_t)(region->offset + region->bytes), (int64_t)(place->offset + place->bytes));
    region->offset = (size_t)tl_min((int64_t)region->offset, (int64_t)place->offset);
    region->bytes = (size_t)end - region->offset;
    region->grain =
        (size_t)tl_min((int64_t)region->grain, parameters[argument].type == TALUS_RAW ? 1 : parameters[argument].bytes);
    return index;
}

static talus_status copy_region(talus_context *context, tl_buffer memory, tl_region *region) {
    region->margin = (size_t)tl_min(LEAST_MARGIN + tl_round_up((int64_t)region->bytes, BLOCK_ALIGNMENT), MOST_MARGIN);
    if (!(region->block = calloc(1, region->bytes + 2 * region->margin)))
        return tl_out_of_memory();
    char *start = region->block + region->margin;
    region->start = start -= (uintptr_t)start % BLOCK_ALIGNMENT;
    return context->device->backend->download(context->stream, start, memory, region->offset, region->bytes);
}

static talus_status add_cells(tl_region *region) {
    if (!region->cells && !(region->cells = calloc(region->bytes / region->grain + 1, sizeof(tl_cell))))
        return tl_fail(TALUS_OUT_OF_MEMORY, "check mode: out of memory for an array of %s; check a smaller job",
                       tl_bytes_label((double)region->bytes).text);
    return TALUS_OK;
}

static talus_status lay_out(talus_context *context, tl_shadow *shadow, void **arguments) {
    const tl_bound *bound = shadow->bound;
    const talus_kernel *kernel = bound->kernel;
    for (int i = 0; i < kernel->signature.parameter_count; i++)
        if (kernel->parameters[i].mark != TALUS_MARK_VAL)
            shadow->region_of[i] = join_region(shadow, i);
    for (int i = 0; i < kernel->signature.parameter_count; i++) {
        arguments[i] = (char *)bound->values + kernel->value_offsets[i];
        if (kernel->parameters[i].mark == TALUS_MARK_VAL)
            continue;
        tl_region *region = &shadow->regions[shadow->region_of[i]];
        TL_TRY(region->block ? TALUS_OK : copy_region(context, bound->places[i].memory, region));
        TL_TRY(tl_is_written(&kernel->parameters[i]) ? add_cells(region) : TALUS_OK);
        arguments[i] = (char *)region->start + (bound->places[i].offset - region->offset);
    }
    const tl_watch *watch = &shadow->watch;
    shadow->local = (tl_region){.start = watch->local, .bytes = (size_t)(watch->local_end - watch->local), .grain = 1};
    return add_cells(&shadow->local);
}

static talus_status check(talus_context *context, tl_shadow *shadow, int64_t pass) {
    const tl_bound *bound = shadow->bound;
    talus_program *program = bound->kernel->program;
    talus_entry_ *entry;
    void *arguments[TL_MOST_ARGUMENTS];
    TL_TRY(program->checked ? TALUS_OK : build(program));
    TL_TRY(find_entry(bound->kernel, &entry));
    program->checked->start_watching(&shadow->watch);
    const talus_span_ span = {{bound->range[0], bound->range[1], bound->range[2]}, pass, 0, bound->points};
    talus_status status = lay_out(context, shadow, arguments);
    if (status == TALUS_OK && !tl_shadow_run(shadow, entry, &span, arguments))
        status = tl_report_fault(shadow, &program->checked->image);
    program->checked->start_watching(NULL);
    return status;
}

talus_status tl_check_launch(talus_context *context, const tl_bound *bound, int64_t pass) {
    tl_shadow shadow = {.bound = bound};
    tl_mutex_lock(&bound->kernel->program->lock);
    talus_status status = check(context, &shadow, pass);
    tl_mutex_unlock(&bound->kernel->program->lock);
    for (int i = 0; i < shadow.region_count; i++) {
        free(shadow.regions[i].block);
        free(shadow.regions[i].cells);
    }
    free(shadow.local.cells);
    return status;
}
