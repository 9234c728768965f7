/* Multiplies two matrices whose sides are no multiple of the tile. */
#include "example.h"

extern const talus_kernel_file matmul_kernels;

enum { HEIGHT = 150, WIDTH = 97, DEPTH = 203, TILE = 32 };
static float a[HEIGHT * DEPTH], b[DEPTH * WIDTH], c[HEIGHT * WIDTH];

int main(void) {
    for (int i = 0; i < HEIGHT * DEPTH; i++)
        a[i] = (float)(i % 17 - 8);
    for (int i = 0; i < DEPTH * WIDTH; i++)
        b[i] = (float)(i % 13 - 6);
    example it = open_example(&matmul_kernels, "matmul");
    check(TALUS_LAUNCH(it.context, it.kernel, ((WIDTH + TILE - 1) / TILE, (HEIGHT + TILE - 1) / TILE),
                       talus_integer(HEIGHT), talus_integer(WIDTH), talus_integer(DEPTH),
                       talus_host(TALUS_F32, sizeof a / sizeof *a, a), talus_host(TALUS_F32, sizeof b / sizeof *b, b),
                       talus_host(TALUS_F32, sizeof c / sizeof *c, c)));
    save(talus_array_write, "matmul.npy", c, TALUS_F32, 1, HEIGHT, WIDTH);
    close_example(it);
    return 0;
}
