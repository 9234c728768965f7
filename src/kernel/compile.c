#include "kernel/compile.h"

#include "core/cache.h"
#include "core/numbers.h"
#include "core/os/machine.h"
#include "core/os/team.h"
#include "kernel/piece.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char cache_kind[] = "kernels";

typedef struct build {
    tl_text key, binary, message;
    bool missing;
    const tl_program *twin; /* an earlier one with the same source, or NULL */
    talus_status status;
} build;

typedef struct batch {
    tl_device *device;
    tl_program *programs;
    build *builds;
    int count;
    atomic_int next;
} batch;

static void compile_one(tl_device *device, tl_program *program, build *made) {
    tl_text_release(&made->binary);
    program->was_compiled = true;
    made->status = device->backend->compile(device, program->source.data, &made->binary);
    if (made->status == TALUS_OK && made->binary.failed)
        made->status = tl_out_of_memory();
    if (made->status == TALUS_OK)
        tl_cache_put(cache_kind, made->key.data, made->binary.data, made->binary.length);
    else
        tl_text_printf(&made->message, "%s", talus_error()); /* a message belongs to its thread */
}

static void compile_missing(const tl_team *team, void *context) {
    (void)team;
    batch *work = context;
    for (int i = work->next++; i < work->count; i = work->next++)
        if (work->builds[i].missing)
            compile_one(work->device, &work->programs[i], &work->builds[i]);
}

static talus_status load(tl_device *device, tl_program *program, build *made) {
    if (made->status != TALUS_OK)
        return tl_fail(made->status, "%s", tl_text_string(&made->message));
    if (device->only_compiles)
        return TALUS_OK;
    return device->backend->load(device, &made->binary, TL_PROGRAM_ENTRY, program->shared_bytes, &program->function);
}

static const tl_program *find_twin(const tl_program *programs, const tl_program *program) {
    const tl_text *source = &program->source;
    for (const tl_program *other = programs; other < program; other++)
        if (other->source.length == source->length && other->shared_bytes == program->shared_bytes &&
            memcmp(other->source.data, source->data, source->length) == 0)
            return other;
    return NULL;
}

talus_status tl_compile(tl_device *device, tl_program *programs, int count) {
    batch work = {device, programs, calloc((size_t)count + 1, sizeof(build)), count, 0};
    if (!work.builds)
        return tl_out_of_memory();
    talus_status status = TALUS_OK;
    int missing = 0;
    for (int i = 0; i < count && status == TALUS_OK; i++) {
        build *made = &work.builds[i];
        if (!programs[i].source.failed &&
            (programs[i].source.length == 0 || (made->twin = find_twin(programs, &programs[i]))))
            continue;
        tl_text_printf(&made->key, "%s\n%s", device->compiler, tl_text_string(&programs[i].source));
        if (made->key.failed || programs[i].source.failed)
            status = tl_out_of_memory();
        else
            missing += made->missing = !tl_cache_get(cache_kind, made->key.data, &made->binary);
    }
    if (status == TALUS_OK && missing)
        tl_team_run((int)tl_min(missing, tl_usable_processors()), compile_missing, &work);
    for (int i = 0; i < count; i++) {
        build *made = &work.builds[i];
        if (made->twin) {
            programs[i].function = made->twin->function;
            programs[i].is_shared = true;
        }
        if (status == TALUS_OK && made->key.length && (status = load(device, &programs[i], made)) != TALUS_OK &&
            !made->missing) {
            /* The driver may have changed in a way that the key does not show. */
            compile_one(device, &programs[i], made);
            status = load(device, &programs[i], made);
        }
        tl_text_release(&made->key);
        tl_text_release(&made->binary);
        tl_text_release(&made->message);
    }
    free(work.builds);
    return status == TALUS_OK || status == TALUS_OUT_OF_MEMORY ? status : TALUS_NO_DEVICE;
}
