#include "ops/roi/bins.kernel.h"

TALUS_OPERATION(roi_pool, tl_roi_params, (TALUS_IN(void, x), TALUS_IN(void, boxes), TALUS_OUT(int32_t, winners))) {
    const tl_roi_params s = p;
    const talus_index place = talus_group() / tl_channel_tiles(&s);
    const talus_index left = talus_group() % tl_channel_tiles(&s) * TALUS_GROUP_SIZE;
    const tl_point bin = tl_point_of(place, s.bins);
    tl_box box;
    tl_read_box(&s, boxes, bin.item, &box);
    talus_index first[3], end[3];
    TALUS_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = box.start[axis] + tl_first_overlapped(bin.at[axis], s.bins[axis], box.extent[axis]);
        end[axis] = box.start[axis] + tl_end_overlapped(bin.at[axis], s.bins[axis], box.extent[axis]);
        first[axis] = first[axis] < 0 ? 0 : first[axis];
        end[axis] = box.item < 0 ? 0 : end[axis] > s.input[axis] ? s.input[axis] : end[axis];
    }
    const talus_index item_start = box.item * s.input[0] * s.input[1] * s.input[2];
    talus_first_nosync(i, s.channels - left) {
        real best = 0;
        talus_index winner = -1;
        for (talus_index d = first[0]; d < end[0]; d++)
            for (talus_index h = first[1]; h < end[1]; h++)
                for (talus_index w = first[2]; w < end[2]; w++) {
                    const talus_index position = (d * s.input[1] + h) * s.input[2] + w;
                    const real value = talus_read(x, s.type, (item_start + position) * s.channels + left + i);
                    const bool wins = winner < 0 || (best == best && !(value <= best));
                    best = wins ? value : best;
                    winner = wins ? position : winner;
                }
        winners[place * s.channels + left + i] = (int32_t)winner;
        talus_emit(place * s.channels + left + i, best);
    }
}
