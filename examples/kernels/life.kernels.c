/* Conway's Life, a generation in each pass. `boards` holds two, each with a border of dead cells, which take turns.
 * Where an int can hold a place, it is quicker on a GPU than an int64_t. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(life_kernels);

TALUS_ITEM_KERNEL(life, (TALUS_INOUT(uint8_t, boards))) {
    const int row = (int)talus_size(0) + 2, board = row * ((int)talus_size(1) + 2), turn = talus_pass() & 1;
    const int cell = ((int)talus_id(1) + 1) * row + (int)talus_id(0) + 1;
    TALUS_GLOBAL const uint8_t *now = &boards[turn * board + cell];
    const uint8_t neighbours =
        now[-row - 1] + now[-row] + now[-row + 1] + now[-1] + now[1] + now[row - 1] + now[row] + now[row + 1];
    boards[(1 - turn) * board + cell] = (neighbours | now[0]) == 3;
}
