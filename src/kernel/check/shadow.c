#include "kernel/check/shadow.h"

static tl_touch touch_now(const tl_shadow *shadow, bool writes, const char *place) {
    const tl_watch *watch = &shadow->watch;
    const int64_t *range = shadow->bound->range;
    return (tl_touch){(uint64_t)(1 + (watch->point[2] * range[1] + watch->point[1]) * range[0] + watch->point[0]),
                      (uint64_t)(watch->item + 1),
                      watch->is_atomic != 0,
                      writes,
                      watch->barriers,
                      (uint32_t)(place - watch->image)};
}

static _Noreturn void stop(tl_shadow *shadow, tl_fault fault) {
    shadow->fault = fault;
    longjmp(shadow->escape, 1);
}

/* Whether nothing decides which of the two comes first. Each group has local arrays of its own; and once a kernel has
 * used a fence, the order of groups is its own affair. */
static bool is_unordered(const tl_shadow *shadow, bool is_local, tl_touch earlier, tl_touch now) {
    if (!earlier.point)
        return false;
    if (earlier.point != now.point)
        return !is_local && !shadow->watch.has_fenced;
    return earlier.barriers == now.barriers && earlier.item != now.item;
}

static void note(tl_shadow *shadow, const tl_region *region, size_t at, tl_touch now) {
    tl_cell *cell = &region->cells[at / region->grain];
    const bool is_local = region == &shadow->local;
    for (int i = -1; i < (now.writes ? 2 : 0); i++) {
        const tl_touch earlier = i < 0 ? cell->writer : cell->readers[i];
        if (is_unordered(shadow, is_local, earlier, now) && !(earlier.is_atomic && now.is_atomic))
            stop(shadow, (tl_fault){TL_RACE, now, earlier, region, (int64_t)at});
    }
    if (now.writes) {
        cell->writer = now;
        return;
    }
    /* A plain read is kept in preference to an atomic one, since more can race with it. */
    for (int i = 0; i < 2; i++) {
        tl_touch *reader = &cell->readers[i];
        const bool is_same_turn = reader->point == now.point && reader->barriers == now.barriers;
        if (!is_unordered(shadow, is_local, *reader, now) || (i == 1 && reader->is_atomic)) {
            if (!(is_same_turn && now.is_atomic))
                *reader = now;
            return;
        }
    }
}

static bool lies_in(const char *address, size_t bytes, const char *start, size_t size) {
    return bytes <= size && (uintptr_t)address - (uintptr_t)start <= size - bytes;
}

static const tl_region *region_near(const tl_shadow *shadow, const char *address) {
    for (int i = 0; i < shadow->region_count; i++) {
        const tl_region *region = &shadow->regions[i];
        if (lies_in(address, 1, region->block, region->bytes + 2 * region->margin))
            return region;
    }
    return lies_in(address, 1, shadow->local.start, shadow->local.bytes) ? &shadow->local : NULL;
}

static void on_access(tl_watch *watch, const char *address, unsigned long bytes, int writes, const char *place) {
    tl_shadow *shadow = (tl_shadow *)watch;
    const char *frame = __builtin_frame_address(0);
    if (lies_in(address, bytes, frame, (size_t)(shadow->stack_end - frame)))
        return;
    const tl_region *region = region_near(shadow, address);
    if (!region && !writes && lies_in(address, bytes, watch->image, (size_t)(watch->local - watch->image)))
        return; /* a constant */
    const tl_touch now = touch_now(shadow, writes, place);
    const int64_t at = region ? (int64_t)((uintptr_t)address - (uintptr_t)region->start) : 0;
    if (!region || !lies_in(address, bytes, region->start, region->bytes))
        stop(shadow, (tl_fault){TL_OUT_OF_RANGE, now, .region = region, .at = at});
    if (writes && (!region->cells || now.item == 0))
        stop(shadow, (tl_fault){region->cells ? TL_GROUP_WRITES : TL_READ_ONLY, now, .region = region, .at = at});
    for (size_t done = 0; region->cells && done < bytes; done += region->grain)
        note(shadow, region, (size_t)at + done, now);
}

static void on_fault(tl_watch *watch, const char *type, long index, const char *place) {
    tl_shadow *shadow = (tl_shadow *)watch;
    stop(shadow,
         (tl_fault){type ? TL_OUT_OF_ARRAY : TL_BY_ZERO, touch_now(shadow, false, place), .at = index, .type = type});
}

bool tl_shadow_run(tl_shadow *shadow, talus_entry_ *entry, const talus_span_ *span, void *const *arguments) {
    shadow->watch.access = on_access;
    shadow->watch.fault = on_fault;
    shadow->watch.first_item = shadow->bound->kernel->signature.group_size ? -1 : 0;
    shadow->stack_end = __builtin_frame_address(0);
    if (setjmp(shadow->escape) != 0)
        return false;
    entry(span, arguments);
    return true;
}
