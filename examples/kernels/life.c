/* Grows the R-pentomino, in many passes with no copies between them. */
#include "example.h"

extern const talus_kernel_file life_kernels;

enum { WIDTH = 160, HEIGHT = 106, GENERATIONS = 600, ZOOM = 3 };
static uint8_t boards[2][HEIGHT + 2][WIDTH + 2], picture[ZOOM * HEIGHT][ZOOM * WIDTH];

/* Anything but 0 would cancel the rest. */
static int show_progress(int64_t done, int64_t passes, void *user) {
    (void)user;
    printf("generation %d of %d\n", (int)done, (int)passes);
    return 0;
}

int main(void) {
    static const int pentomino[5][2] = {{0, 1}, {0, 2}, {1, 0}, {1, 1}, {2, 1}};
    for (int i = 0; i < 5; i++)
        boards[0][HEIGHT / 2 + pentomino[i][0]][WIDTH / 2 + pentomino[i][1]] = 1;
    example it = open_example(&life_kernels, "life");
    talus_argument cells = talus_host(TALUS_U8, sizeof boards, boards);
    check(talus_launch_passes(it.context, it.kernel, 2, (int64_t[]){WIDTH, HEIGHT}, 1, &cells, GENERATIONS,
                              show_progress, NULL));
    for (int y = 0; y < ZOOM * HEIGHT; y++)
        for (int x = 0; x < ZOOM * WIDTH; x++)
            picture[y][x] = boards[GENERATIONS % 2][1 + y / ZOOM][1 + x / ZOOM] ? 255 : 30;
    save(talus_array_write, "life.npy", boards[GENERATIONS % 2], TALUS_U8, 1, HEIGHT + 2, WIDTH + 2);
    save(talus_image_write, "life.png", picture, TALUS_U8, 1, (int64_t)ZOOM * HEIGHT, (int64_t)ZOOM * WIDTH);
    close_example(it);
    return 0;
}
