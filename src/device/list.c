/* The process-wide list of open devices, and the ladder that "auto" climbs down. */
#include "core/os/thread.h"
#include "device/cpu/cpu.h"
#include "device/cuda/open.h"
#include "device/probe/builders.h"
#include "device/probe/probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct choice {
    bool made, explained;
    tl_device *gpu; /* NULL for the CPU */
    char explanation[TL_MESSAGE_SIZE];
} choice;

static struct {
    tl_once once;
    tl_mutex lock;
    tl_device cpus[TL_ISA_NEON + 1];
    tl_gpu *gpus;
    bool loaded[TL_OPENCL + 1], inherited[TL_OPENCL + 1]; /* each kind's driver: by this process, by an ancestor */
    choice automatic;
} list = {.once = TL_ONCE_INIT, .lock = TL_MUTEX_INIT};

/* The lock is not taken across a fork, since drivers fork while it is held; the child just gets a new one. */
static void after_fork_in_child(void) {
    list.lock = (tl_mutex)TL_MUTEX_INIT;
    list.automatic.made = list.automatic.explained = false;
    memcpy(list.inherited, list.loaded, sizeof list.loaded);
    for (tl_gpu *gpu = list.gpus; gpu; gpu = gpu->next)
        gpu->inherited = true;
}

static void watch_forks(void) {
    tl_on_fork(NULL, NULL, after_fork_in_child);
}

static void lock_list(void) {
    tl_run_once(&list.once, watch_forks);
    tl_mutex_lock(&list.lock);
}

static tl_device *find_open(const char *name) {
    for (tl_gpu *gpu = list.gpus; gpu; gpu = gpu->next)
        if (strcmp(gpu->device.name, name) == 0)
            return &gpu->device;
    return NULL;
}

static tl_device *add_open(tl_gpu *gpu) {
    gpu->next = list.gpus;
    list.gpus = gpu;
    return &gpu->device;
}

static talus_status open_cpu(tl_device **device) {
    const char *asked = getenv("TALUS_ISA");
    tl_isa isa;
    TL_TRY(tl_cpu_choose_isa(asked, &isa));
    *device = &list.cpus[isa];
    return (*device)->backend ? TALUS_OK : tl_cpu_describe(asked, *device);
}

static talus_status load_driver(const tl_description *description, tl_gpu **gpu) {
    list.loaded[description->device.kind] = true;
    return tl_open_with_builders(description, gpu);
}

/* Gives NULL, with the description's `problem` set, if the device is unusable. */
static tl_device *open_listed(tl_probe *probe, tl_description *description) {
    tl_device *device = find_open(description->device.name);
    if (device || !tl_probe_vet(probe, description))
        return device;
    (void)tl_process_stop(&probe->helper); /* a card may allow only one process at a time */
    tl_gpu *gpu;
    if (load_driver(description, &gpu) == TALUS_OK)
        return add_open(gpu);
    TL_SET_TEXT(description->problem, talus_error());
    return NULL;
}

static void add_reason(tl_text *reasons, const char *name, const char *problem) {
    tl_text_printf(reasons, "%s%s: %s", reasons->length ? "\n" : "", name, problem);
}

/* Which devices of a kind will do. */
typedef struct wish {
    tl_device_kind kind;
    const char *name;       /* or NULL for the first that works */
    bool is_auto;           /* GPUs only, and their plain absence needs no reason */
    bool is_processor;      /* the host's own processor only */
    const tl_device *below; /* if not NULL, only those that are listed after this one */
} wish;

static void explain_absence(const wish *wanted, const tl_listing *listing, tl_text *reasons) {
    if (listing->count == 0 || wanted->is_auto) {
        if (listing->problem[0] && !(wanted->is_auto && listing->is_plain_absence))
            add_reason(reasons, wanted->name ? wanted->name : tl_kind_name(wanted->kind), listing->problem);
        return;
    }
    add_reason(reasons, wanted->name, "there is no such device; use");
    for (int i = 0; i < listing->count; i++)
        tl_text_printf(reasons, "%s %s (%s)", i ? " or" : "", listing->devices[i].device.name,
                       listing->devices[i].device.model);
}

static int first_candidate(const wish *wanted, const tl_listing *listing) {
    if (!wanted->below || wanted->below->kind != wanted->kind)
        return 0;
    int place = 0;
    while (place < listing->count && strcmp(listing->devices[place].device.name, wanted->below->name) != 0)
        place++;
    return place + 1;
}

/* Gives the device or NULL, and appends to `reasons` a line for each that was passed over. */
static tl_device *open_gpu(const wish *wanted, tl_text *reasons) {
    const char *kind_name = tl_kind_name(wanted->kind);
    if (list.inherited[wanted->kind]) {
        (void)tl_device_inherited(kind_name);
        tl_text_printf(reasons, "%s%s", reasons->length ? "\n" : "", talus_error());
        return NULL;
    }
    tl_device *device = wanted->name ? find_open(wanted->name) : NULL;
    if (device)
        return device;
    tl_probe probe = {0};
    tl_listing listing;
    tl_probe_list(&probe, wanted->kind, &listing);
    int tried = 0;
    for (int i = first_candidate(wanted, &listing); i < listing.count && !device; i++) {
        tl_description *description = &listing.devices[i];
        if ((wanted->name && strcmp(wanted->name, description->device.name) != 0) ||
            (wanted->is_auto && !tl_is_gpu(description)) ||
            (wanted->is_processor && description->device_class != TL_PROCESSOR))
            continue;
        tried++;
        device = open_listed(&probe, description);
        if (!device)
            add_reason(reasons, description->device.name, description->problem);
    }
    if (tried == 0)
        explain_absence(wanted, &listing, reasons);
    tl_probe_finish(&probe);
    return device;
}

/* Starts at the top of the ladder, or below `failed`, whose fault is in the thread's message. */
static void choose(const tl_device *failed, choice *chosen) {
    tl_text reasons = {0};
    tl_device *gpu = NULL;
    if (failed)
        tl_text_printf(&reasons, "%.2000s", talus_error());
    for (tl_device_kind kind = failed ? failed->kind : TL_CUDA; kind <= TL_OPENCL && !gpu; kind++)
        gpu = open_gpu(&(wish){.kind = kind, .is_auto = true, .below = failed}, &reasons);
    *chosen = (choice){.gpu = gpu};
    if (reasons.length > 0)
        (void)snprintf(chosen->explanation, sizeof chosen->explanation, "%.4000s\nusing %s instead",
                       tl_text_string(&reasons), gpu ? gpu->name : "the CPU");
    else if (!gpu)
        TL_SET_TEXT(chosen->explanation, "no GPU found, so using the CPU (`talus doctor` has the details)");
    else if (gpu->kind != TL_CUDA)
        (void)snprintf(chosen->explanation, sizeof chosen->explanation, "no CUDA driver found, so using %s (%s)",
                       gpu->name, gpu->model);
    chosen->made = true;
    tl_text_release(&reasons);
}

/* `explanation` is set if there is one that nobody has yet heard. */
static talus_status open_auto(bool has_listener, tl_device **device, const char **explanation) {
    choice *chosen = &list.automatic;
    if (!chosen->made)
        choose(NULL, chosen);
    if (has_listener && !chosen->explained && chosen->explanation[0]) {
        chosen->explained = true;
        *explanation = chosen->explanation;
    }
    *device = chosen->gpu;
    return *device ? TALUS_OK : open_cpu(device);
}

/* Accepts "cuda" and "cuda:N", and the same of "opencl". */
static bool parse_name(const char *name, wish *wanted, tl_label *canonical) {
    *wanted = (wish){.kind = name[0] == 'c' ? TL_CUDA : TL_OPENCL};
    const char *kind_name = tl_kind_name(wanted->kind);
    if (strncmp(name, kind_name, strlen(kind_name)) != 0)
        return false;
    const char *rest = name + strlen(kind_name);
    if (rest[0] != ':')
        return rest[0] == '\0';
    size_t digits = strspn(rest + 1, "0123456789");
    if (digits == 0 || digits > 6 || rest[1 + digits] != '\0')
        return false;
    (void)snprintf(canonical->text, sizeof canonical->text, "%s:%ld", kind_name, strtol(rest + 1, NULL, 10));
    wanted->name = canonical->text;
    return true;
}

static talus_status open_named(const char *name, const char *origin, tl_device **device) {
    if (strcmp(name, "cpu") == 0)
        return open_cpu(device);
    wish wanted;
    tl_label canonical;
    if (!parse_name(name, &wanted, &canonical))
        return tl_fail(TALUS_BAD_INPUT, "%s \"%.40s\" is unknown; use auto, cpu, cuda, cuda:N, opencl or opencl:N",
                       origin, name);
    tl_text reasons = {0};
    *device = open_gpu(&wanted, &reasons);
    talus_status status = *device ? TALUS_OK : tl_fail(TALUS_NO_DEVICE, "%s", tl_text_string(&reasons));
    tl_text_release(&reasons);
    return status;
}

static const char *name_or_default(const char *name) {
    const char *variable = getenv("TALUS_DEVICE");
    return name ? name : variable && variable[0] ? variable : "auto";
}

talus_status tl_device_open(const char *name, const tl_notices *notices, tl_device **device) {
    const char *origin = name ? "device" : "TALUS_DEVICE", *explanation = NULL;
    name = name_or_default(name);
    *device = NULL;
    lock_list();
    talus_status status = strcmp(name, "auto") == 0 ? open_auto(notices && notices->deliver, device, &explanation)
                                                    : open_named(name, origin, device);
    tl_mutex_unlock(&list.lock);
    if (explanation) /* outside the lock, as the listener may call talus */
        tl_notify(notices, "%s", explanation);
    return status;
}

talus_status tl_device_step_down(const char *name, const tl_notices *notices, tl_device **device) {
    if ((*device)->kind == TL_CPU || strcmp(name_or_default(name), "auto") != 0)
        return TALUS_NO_DEVICE;
    choice next;
    lock_list();
    choose(*device, &next);
    talus_status status = next.gpu ? TALUS_OK : open_cpu(&next.gpu);
    tl_mutex_unlock(&list.lock);
    TL_TRY(status);
    *device = next.gpu;
    tl_notify(notices, "%s", next.explanation);
    return TALUS_OK;
}

talus_status tl_device_open_opencl_processor(tl_device **device) {
    tl_text reasons = {0};
    lock_list();
    *device = open_gpu(&(wish){.kind = TL_OPENCL, .is_processor = true}, &reasons);
    tl_mutex_unlock(&list.lock);
    tl_text_release(&reasons);
    return *device ? TALUS_OK : tl_fail(TALUS_NO_DEVICE, "no OpenCL driver runs on the CPU; install PoCL");
}

talus_status tl_device_open_cuda_compiler(int arch, tl_device **device) {
    char name[sizeof(*device)->name];
    (void)snprintf(name, sizeof name, "sm_%d", arch);
    tl_arena arena = {0};
    tl_paths compilers = {0};
    lock_list();
    *device = find_open(name);
    talus_status status = *device ? TALUS_OK : tl_library_search(&arena, TL_LIBRARY_NVRTC, &compilers);
    for (int i = 0; i < compilers.count && !*device; i++) {
        tl_gpu *gpu;
        status = tl_cuda_open_compiler(compilers.items[i], arch, &gpu);
        if (status == TALUS_OK)
            *device = add_open(gpu);
    }
    tl_mutex_unlock(&list.lock);
    tl_arena_release(&arena);
    return status;
}
