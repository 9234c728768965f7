#include "device/probe/probe.h"

#include "core/embedded.h"
#include "device/cuda/nvrtc.h"

#include <stdio.h>
#include <string.h>

void tl_probe_finish(tl_probe *probe) {
    (void)tl_process_stop(&probe->helper);
    tl_arena_release(&probe->arena);
}

static const char *canary_source(tl_device_kind kind) {
    const char *path = kind == TL_CUDA ? "device/cuda/canary.cu" : "device/opencl/canary.cl";
    return tl_embedded_find(path, strlen(path));
}

/* Numbers the devices in the drivers' order, and keeps them in the order of preference. */
static void insert_device(tl_listing *listing, const void *answer) {
    tl_description device;
    memcpy(&device, answer, sizeof device);
    (void)snprintf(device.device.name, sizeof device.device.name, "%s:%d", tl_kind_name(device.device.kind),
                   listing->count % TL_MOST_DEVICES);
    int place = listing->count++;
    for (; place > 0 && listing->devices[place - 1].device_class > device.device_class; place--)
        listing->devices[place] = listing->devices[place - 1];
    listing->devices[place] = device;
}

static talus_status add_devices(tl_probe *probe, tl_device_kind kind, const char *path, tl_listing *listing) {
    tl_request request = {.job = TL_JOB_LIST, .subject.device.kind = kind};
    TL_SET_TEXT(request.subject.driver, path);
    if (!listing->devices)
        listing->devices = tl_arena_alloc(&probe->arena, TL_MOST_DEVICES, sizeof *listing->devices);
    if (!listing->devices)
        return tl_out_of_memory();
    tl_text answer = {0};
    talus_status status = tl_helper_recall(&probe->helper, &request, NULL, probe->afresh, &answer);
    for (size_t i = 0; i < answer.length / sizeof *listing->devices && listing->count < TL_MOST_DEVICES; i++)
        insert_device(listing, answer.data + i * sizeof *listing->devices);
    tl_text_release(&answer);
    return status;
}

static void add_unregistered_nvidia(tl_probe *probe, tl_listing *listing) {
    for (int i = 0; i < listing->count; i++)
        if (listing->devices[i].from_nvidia)
            return;
    tl_paths found;
    if (tl_library_search(&probe->arena, TL_LIBRARY_NVIDIA_OPENCL, &found) == TALUS_OK &&
        add_devices(probe, TL_OPENCL, found.items[0], listing) != TALUS_OK && listing->count == 0)
        (void)snprintf(listing->problem, sizeof listing->problem, "%s: %s", found.items[0], talus_error());
}

void tl_probe_list(tl_probe *probe, tl_device_kind kind, tl_listing *listing) {
    *listing = (tl_listing){.is_plain_absence = true};
    tl_paths found;
    talus_status status =
        tl_library_search(&probe->arena, kind == TL_CUDA ? TL_LIBRARY_CUDA : TL_LIBRARY_OPENCL, &found);
    if (status == TALUS_OK) {
        listing->library = found.items[0];
        status = add_devices(probe, kind, listing->library, listing);
        listing->is_plain_absence = status == TL_NOTHING_TO_LIST;
    }
    if (status != TALUS_OK)
        TL_SET_TEXT(listing->problem, talus_error());
    if (kind == TL_OPENCL && (status == TALUS_OK || listing->is_plain_absence))
        add_unregistered_nvidia(probe, listing);
}

static talus_status run_canary(tl_probe *probe, tl_description *device) {
    tl_request request = {.job = TL_JOB_VET_DEVICE, .subject = *device};
    tl_text answer = {0};
    talus_status status =
        tl_helper_recall(&probe->helper, &request, canary_source(device->device.kind), probe->afresh, &answer);
    if (status == TALUS_OK && answer.length == sizeof *device)
        memcpy(device, answer.data, sizeof *device);
    tl_text_release(&answer);
    return status;
}

/* Takes the first NVRTC that passes with a CUBIN, else the first that passes with PTX. */
static talus_status vet_card(tl_probe *probe, tl_description *card) {
    tl_paths compilers;
    TL_TRY(tl_library_search(&probe->arena, TL_LIBRARY_NVRTC, &compilers));
    const tl_description listed = *card;
    tl_text reasons = {0};
    bool passed = false;
    for (int i = 0; i < compilers.count && (!passed || tl_target_is_ptx(card->target)); i++) {
        tl_description trial = listed;
        TL_SET_TEXT(trial.nvrtc, compilers.items[i]);
        talus_status status = run_canary(probe, &trial);
        if (status == TALUS_OK && (!passed || !tl_target_is_ptx(trial.target)))
            *card = trial;
        passed |= status == TALUS_OK;
        if (status != TALUS_OK && i == 0)
            tl_text_printf(&reasons, "%s", talus_error());
        else if (status != TALUS_OK && !strstr(tl_text_string(&reasons), talus_error()))
            tl_text_printf(&reasons, ". With %s: %s", compilers.items[i], talus_error());
        if (!tl_outcome_lasts(status)) /* a card that hangs or is full would do so with each */
            break;
    }
    talus_status status = passed ? TALUS_OK : tl_fail(TALUS_NO_DEVICE, "%s", tl_text_string(&reasons));
    tl_text_release(&reasons);
    return status;
}

bool tl_probe_vet(tl_probe *probe, tl_description *device) {
    if (device->problem[0])
        return false;
    talus_status status = device->device.kind == TL_CUDA ? vet_card(probe, device) : run_canary(probe, device);
    if (status != TALUS_OK)
        TL_SET_TEXT(device->problem, talus_error());
    return status == TALUS_OK;
}

const char *tl_probe_library(tl_probe *probe, tl_library library, const tl_description *card,
                             tl_library_verdict *verdict) {
    *verdict = (tl_library_verdict){0};
    tl_request request = {.job = TL_JOB_VET_LIBRARY, .library = library};
    tl_paths found;
    tl_text answer = {0};
    talus_status status = tl_library_search(&probe->arena, library, &found);
    if (status == TALUS_OK) {
        if (card)
            request.subject = *card;
        TL_SET_TEXT(request.subject.driver, found.items[0]);
        (void)tl_process_stop(&probe->helper); /* it must load without the help of what others have loaded */
        status = tl_helper_ask(&probe->helper, NULL, &request, canary_source(TL_CUDA), &answer);
    }
    if (status != TALUS_OK)
        TL_SET_TEXT(verdict->problem, talus_error());
    else if (answer.length == sizeof *verdict)
        memcpy(verdict, answer.data, sizeof *verdict);
    tl_text_release(&answer);
    return found.count > 0 ? found.items[0] : NULL;
}
