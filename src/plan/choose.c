#include "plan/choose.h"

#include "core/cache.h"
#include "core/numbers.h"
#include "ops/reference.h"
#include "ops/splice.h"
#include "plan/timing.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char cache_kind[] = "choices";

static int variant_count(const tl_site *site, const tl_candidate *candidate) {
    bool is_asked = candidate->device == site->device->kind && (!candidate->is_library || site->libraries) &&
                    (candidate->takes_sums || !tl_node_sums(site->node)) &&
                    (candidate->takes_bits || !tl_node_stores_bits(site->node));
    return is_asked ? candidate->count_variants(site) : 0;
}

bool tl_has_candidate(const tl_site *site) {
    for (const tl_candidate *const *candidate = site->node->op->candidates; candidate && *candidate; candidate++)
        if (variant_count(site, *candidate))
            return true;
    return false;
}

static int option_count(const tl_site *site) {
    int count = 0;
    for (const tl_candidate *const *candidate = site->node->op->candidates; candidate && *candidate; candidate++)
        count += variant_count(site, *candidate);
    return count ? count : 1;
}

/* An `option` past the last gives the reference kernel. */
static talus_status prepare_option(const tl_site *site, int option, tl_task *task) {
    *task = (tl_task){.node = site->node, .label = "reference"};
    for (const tl_candidate *const *candidate = site->node->op->candidates; candidate && *candidate; candidate++) {
        int variants = variant_count(site, *candidate);
        if (option < variants) {
            task->label = (*candidate)->name;
            return (*candidate)->prepare(site, option, task);
        }
        option -= variants;
    }
    return tl_reference_prepare(site, task);
}

static void print_key(const tl_site *site, tl_text *key) {
    const tl_device *device = site->device;
    tl_text_printf(key, "%s\n%s\n%s\nisa %d, %d threads, real %d%s\n%s\n", talus_version(), device->model,
                   device->compiler, device->isa, site->threads, site->real, site->tf32 ? " as tf32" : "",
                   site->node->op->name);
    tl_splice_definitions(site, key);
}

/* An entry is "option label". The label shows whether the number still means the same kernel. */
static bool recall(tl_site site, const char *key, int count, tl_task *task) {
    tl_text entry = {0};
    bool found = tl_cache_get(cache_kind, key, &entry);
    if (found) {
        char *label = NULL;
        long option = strtol(tl_text_string(&entry), &label, 10);
        site.libraries = option >= count;
        found = option >= 0 && option < option_count(&site) && *label == ' ' &&
                prepare_option(&site, (int)option, task) == TALUS_OK && strcmp(label + 1, task->label) == 0;
    }
    tl_text_release(&entry);
    return found;
}

static void remember(const char *key, int option, const tl_task *task) {
    tl_text entry = {0};
    tl_text_printf(&entry, "%d %s", option, task->label);
    if (!entry.failed)
        tl_cache_put(cache_kind, key, entry.data, entry.length);
    tl_text_release(&entry);
}

static talus_status choose_fastest(tl_site with_libraries, tl_device *device, const char *key, tl_task *task) {
    with_libraries.libraries = true;
    const tl_site *site = &with_libraries;
    int count = option_count(site);
    tl_task *tasks = tl_arena_alloc(site->arena, (size_t)count, sizeof *tasks);
    double *seconds = tl_arena_alloc(site->arena, (size_t)count, sizeof *seconds);
    if (!tasks || !seconds)
        return tl_out_of_memory();
    for (int i = 0; i < count; i++)
        TL_TRY(prepare_option(site, i, &tasks[i]));
    talus_status status = count == 1 ? TALUS_OK : tl_time_tasks(site, device, tasks, count, seconds);
    *task = tasks[0];
    /* Timing needs memory of its own. Without it the rule's choice stands, and the job may still fit. */
    if (status != TALUS_OK)
        return status == TALUS_OUT_OF_MEMORY ? TALUS_OK : status;
    int best = 0;
    seconds[0] *= 0.97; /* a gain within the noise is no reason to leave the rule */
    for (int i = 1; i < count; i++)
        if (seconds[i] < seconds[best])
            best = i;
    *task = tasks[best];
    remember(key, best, task);
    return TALUS_OK;
}

static bool might_use_library(const tl_site *site) {
    for (const tl_candidate *const *candidate = site->node->op->candidates; candidate && *candidate; candidate++)
        if ((*candidate)->is_library && (*candidate)->device == site->device->kind)
            return true;
    return false;
}

talus_status tl_choose_kernel(const tl_site *site, tl_device *device, const tl_plan_options *options, tl_task *task,
                              tl_plan_facts *facts) {
    int count = option_count(site);
    facts->most_options = (int)tl_max(facts->most_options, count);
    if (options->prefers_libraries) {
        tl_site with_libraries = *site;
        with_libraries.libraries = true;
        return prepare_option(&with_libraries, option_count(&with_libraries) > count ? count : 0, task);
    }
    if (options->choice == TL_CHOOSE_REFERENCE)
        return prepare_option(site, INT_MAX, task);
    if (options->choice == TL_CHOOSE_BY_RULE || (count == 1 && !might_use_library(site)))
        return prepare_option(site, options->choice == TL_CHOOSE_BY_RULE ? options->option % count : 0, task);
    tl_text key = {0};
    print_key(site, &key);
    talus_status status = key.failed ? tl_out_of_memory() : TALUS_OK;
    if (status == TALUS_OK && !recall(*site, key.data, count, task)) {
        bool timing = options->choice == TL_CHOOSE_BY_TIMING;
        status = timing ? choose_fastest(*site, device, key.data, task) : prepare_option(site, 0, task);
        facts->timed += timing;
    }
    tl_text_release(&key);
    return status;
}
