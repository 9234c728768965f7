/* A position collects from each bin that it lies in, box after box, so the sum has one order. */
#include "ops/roi/bins.kernel.h"

/* The bins of a box that hold `point`, as a corner and extents; false if there are none. */
TL_INLINE bool find_bins(const tl_roi_params *s, TALUS_GLOBAL const void *boxes, talus_index number, tl_point point,
                         talus_index *first, talus_index *counts) {
    tl_box box;
    tl_read_box(s, boxes, number, &box);
    TALUS_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (point.at[axis] < box.start[axis] || point.at[axis] >= box.start[axis] + box.extent[axis])
            return false;
    TALUS_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const talus_index within = point.at[axis] - box.start[axis];
        first[axis] = tl_first_overlapped(within, box.extent[axis], s->bins[axis]);
        counts[axis] = tl_end_overlapped(within, box.extent[axis], s->bins[axis]) - first[axis];
    }
    return true;
}

TALUS_OPERATION(roi_pool_gradient, tl_roi_params,
                (TALUS_IN(void, dy), TALUS_IN(void, boxes), TALUS_IN(int32_t, winners))) {
    const tl_roi_params s = p;
    const talus_index place = talus_group() / tl_channel_tiles(&s);
    const talus_index left = talus_group() % tl_channel_tiles(&s) * TALUS_GROUP_SIZE;
    const tl_point point = tl_point_of(place, s.input);
    const int32_t position = (int32_t)(place % (s.input[0] * s.input[1] * s.input[2]));
    real TALUS_PER_ITEM(sum);
    talus_each_item_nosync(i) {
        talus_own(sum, i) = 0;
    }
    for (talus_index box = 0; box < s.boxes; box++) {
        talus_index first[3], counts[3];
        if (tl_box_item(&s, boxes, box) != point.item || !find_bins(&s, boxes, box, point, first, counts))
            continue;
        for (tl_point step = {0, {0, 0, 0}}; step.item == 0; step = tl_next_point(step, counts)) {
            talus_index bin = box;
            TALUS_UNROLL
            for (int axis = 0; axis < 3; axis++)
                bin = bin * s.bins[axis] + first[axis] + step.at[axis];
            talus_first_nosync(i, s.channels - left) {
                if (winners[bin * s.channels + left + i] == position)
                    talus_own(sum, i) += talus_read(dy, s.type, bin * s.channels + left + i);
            }
        }
    }
    talus_first_nosync(i, s.channels - left) {
        talus_emit(place * s.channels + left + i, talus_own(sum, i));
    }
}
