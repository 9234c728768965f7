/* A group takes some columns of one row of the result. Its items search the indices together, 32 each at a time, and
 * then each adds up its own column of the matches, in order. */
#include "ops/region/locate.kernel.h"

TALUS_OPERATION(scatter, tl_scatter_params, (TALUS_IN(void, dy), TALUS_IN(void, indices))) {
    TALUS_LOCAL uint32_t matches[TALUS_GROUP_SIZE];
    const talus_index tiles = (p.width + TALUS_GROUP_SIZE - 1) / TALUS_GROUP_SIZE;
    const talus_index row = talus_group() / tiles, left = talus_group() % tiles * TALUS_GROUP_SIZE;
    real TALUS_PER_ITEM(sum);
    talus_each_item_nosync(i) {
        talus_own(sum, i) = 0;
    }
    for (talus_index first = 0; first < p.count; first += 32 * (talus_index)TALUS_GROUP_SIZE) {
        const talus_index searchers = p.count - first < TALUS_GROUP_SIZE ? p.count - first : TALUS_GROUP_SIZE;
        talus_first(i, searchers) {
            uint32_t found = 0, bit = 1;
            for (talus_index k = first + i; k < p.count && bit; k += TALUS_GROUP_SIZE, bit <<= 1)
                found |= tl_read_position(indices, p.index_type, k) == row ? bit : 0;
            matches[i] = found;
        }
        talus_first_nosync(i, p.width - left) {
            for (talus_index searcher = 0; searcher < searchers; searcher++) {
                talus_index k = first + searcher;
                for (uint32_t found = matches[searcher]; found; found >>= 1, k += TALUS_GROUP_SIZE)
                    if (found & 1)
                        talus_own(sum, i) += talus_read(dy, p.type, k * p.width + left + i);
            }
        }
    }
    talus_first_nosync(i, p.width - left) {
        talus_emit(row * p.width + left + i, talus_own(sum, i));
    }
}
