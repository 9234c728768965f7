/* The library for embedding finds no GPU, and does not look for a driver. */
#include "device/probe/probe.h"

static const char reason[] = "this is the CPU-only libtalus.a; link libtalus.so to use a GPU";

void tl_probe_finish(tl_probe *probe) {
    tl_arena_release(&probe->arena);
}

void tl_probe_list(tl_probe *probe, tl_device_kind kind, tl_listing *listing) {
    (void)probe;
    *listing = (tl_listing){.is_plain_absence = kind != TL_CUDA}; /* "auto" gives the reason once */
    TL_SET_TEXT(listing->problem, reason);
}

bool tl_probe_vet(tl_probe *probe, tl_description *device) {
    (void)probe;
    TL_SET_TEXT(device->problem, reason);
    return false;
}

const char *tl_probe_library(tl_probe *probe, tl_library library, const tl_description *card,
                             tl_library_verdict *verdict) {
    (void)probe, (void)library, (void)card;
    *verdict = (tl_library_verdict){0};
    TL_SET_TEXT(verdict->problem, reason);
    return NULL;
}
