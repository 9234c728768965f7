/* A pass on a GPU: the range cut into groups, and into as many launches as the driver's limits ask. */
#include "core/numbers.h"
#include "kernel/launch/launch.h"

enum {
    ITEMS_PER_GROUP = 256,
    ROW = 32,
    DEEPEST = 64,
    MOST_EARLY_GROUPS = 1024,
    MOST_GROUPS_ACROSS = 65535,
    MOST_ITEMS = 1 << 30
};

/* talus_grid_ of talus/kernel/gpu.h. */
typedef struct grid {
    int64_t range[3], first[3], pass;
    uint32_t count[3], may_be_early;
} grid;

/* Few shapes, since some drivers compile a kernel anew for each. A flat range gets rows, and others tiles. */
static void shape_groups(const tl_bound *bound, uint32_t *shape) {
    int64_t room = ITEMS_PER_GROUP;
    while (room > bound->kernel->most_items)
        room /= 2;
    shape[0] = (uint32_t)room, shape[1] = shape[2] = 1;
    if (bound->points == bound->range[0])
        return;
    for (int axis = 0; axis < 3; axis++) {
        int64_t size = 1;
        while (size < bound->range[axis] && size < tl_min(room, axis == 0 ? ROW : axis == 1 ? room : DEEPEST))
            size *= 2;
        shape[axis] = (uint32_t)size;
        room /= size;
    }
    shape[0] *= (uint32_t)room;
}

static int list_arguments(const tl_bound *bound, bool has_addresses, void **addresses, void **arguments,
                          size_t *sizes) {
    const talus_kernel *kernel = bound->kernel;
    int count = 0;
    for (int i = 0; i < kernel->signature.parameter_count; i++) {
        const tl_place *place = &bound->places[i];
        if (kernel->parameters[i].mark == TALUS_MARK_VAL) {
            sizes[count] = (size_t)kernel->parameters[i].bytes;
            arguments[count++] = (char *)bound->values + kernel->value_offsets[i];
            continue;
        }
        addresses[i] = has_addresses ? tl_place_address(place) : place->memory.handle;
        sizes[count] = sizeof(void *);
        arguments[count++] = &addresses[i];
        if (!has_addresses) {
            sizes[count] = sizeof place->offset;
            arguments[count++] = (void *)&place->offset;
        }
    }
    return count;
}

/* `covered` is the points of each axis that one group covers. Drivers count a launch's items in 32 bits. */
static talus_status launch_parts(const tl_compute_calls *calls, tl_stream *stream, tl_grid_launch *launch, grid *place,
                                 const uint32_t *covered) {
    int64_t step[3], room = MOST_ITEMS / (launch->group_size[0] * launch->group_size[1] * launch->group_size[2]);
    for (int axis = 0; axis < 3; axis++) {
        const int64_t groups =
            tl_min(tl_ceil_div(place->range[axis], covered[axis]), axis ? tl_min(room, MOST_GROUPS_ACROSS) : room);
        room /= groups;
        step[axis] = groups * covered[axis];
    }
    int64_t *first = place->first;
    for (first[2] = 0; first[2] < place->range[2]; first[2] += step[2])
        for (first[1] = 0; first[1] < place->range[1]; first[1] += step[1])
            for (first[0] = 0; first[0] < place->range[0]; first[0] += step[0]) {
                for (int axis = 0; axis < 3; axis++) {
                    place->count[axis] = (uint32_t)tl_min(step[axis], place->range[axis] - first[axis]);
                    launch->groups[axis] = (uint32_t)tl_ceil_div(place->count[axis], covered[axis]);
                }
                TL_TRY(calls->launch(stream, launch));
            }
    return TALUS_OK;
}

talus_status tl_run_on_gpu(tl_device *device, tl_stream *stream, const tl_bound *bound, int64_t pass, bool is_alone) {
    const talus_kernel *kernel = bound->kernel;
    const int group_size = (int)kernel->signature.group_size;
    if (!kernel->entry)
        return tl_fail(TALUS_NO_DEVICE, "%s is no card; it can only compile", device->name);
    if (group_size > kernel->most_items)
        return tl_fail(TALUS_NO_DEVICE, "%s: kernel %s has groups of %d items, and %s allows it %d; make them smaller",
                       kernel->program->path, kernel->signature.name, group_size, device->name, kernel->most_items);
    grid place = {{bound->range[0], bound->range[1], bound->range[2]}, {0}, pass};
    void *addresses[TL_MOST_ARGUMENTS], *arguments[1 + 2 * TL_MOST_ARGUMENTS];
    size_t sizes[1 + 2 * TL_MOST_ARGUMENTS];
    arguments[0] = &place, sizes[0] = sizeof place;
    const int count = 1 + list_arguments(bound, device->kind == TL_CUDA, addresses, arguments + 1, sizes + 1);
    tl_grid_launch launch = {kernel->entry, {0}, {(uint32_t)group_size, 1, 1}, count, arguments, sizes};
    /* A large launch hides the host's time anyway, and its many groups would each pay for the wait. */
    place.may_be_early = launch.may_start_early =
        is_alone && bound->points <= MOST_EARLY_GROUPS * (group_size ? 1 : ITEMS_PER_GROUP);
    if (!group_size)
        shape_groups(bound, launch.group_size);
    return launch_parts(device->backend->compute, stream, &launch, &place,
                        group_size ? (const uint32_t[]){1, 1, 1} : launch.group_size);
}
