/* Conway's Life, a generation in each pass. `boards` holds two, each with a border of dead cells, which take turns. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(life_kernels);

TALUS_ITEM_KERNEL(life, (TALUS_INOUT(uint8_t, boards))) {
    const int64_t row = talus_size(0) + 2, board = row * (talus_size(1) + 2);
    const int64_t cell = (talus_id(1) + 1) * row + talus_id(0) + 1;
    TALUS_GLOBAL const uint8_t *now = boards + talus_pass() % 2 * board + cell;
    const uint8_t neighbours =
        now[-row - 1] + now[-row] + now[-row + 1] + now[-1] + now[1] + now[row - 1] + now[row] + now[row + 1];
    boards[(1 - talus_pass() % 2) * board + cell] = (neighbours | now[0]) == 3;
}
