/* Embosses a pattern of rings and squares. The picture is the pattern on the left, and the result on the right. */
#include "example.h"

#include <math.h>

extern const talus_kernel_file convolution_kernels;

enum { WIDTH = 480, HEIGHT = 320, BORDER = 4 };
static float image[HEIGHT + BORDER][WIDTH + BORDER], filtered[HEIGHT][WIDTH], filter[5][5];
static uint8_t picture[HEIGHT][WIDTH];

int main(void) {
    for (int y = 0; y < HEIGHT + BORDER; y++)
        for (int x = 0; x < WIDTH + BORDER; x++) {
            int ring = (int)(hypot(x - 0.5 * WIDTH, y - 0.5 * HEIGHT) / 24);
            image[y][x] = 0.6F * (float)(ring % 2) + 0.4F * (float)((x / 80 + y / 80) % 2);
        }
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 5; x++)
            filter[y][x] = (float)(2 * x + y - 6) / 40;
    example it = open_example(&convolution_kernels, "convolution");
    check(TALUS_LAUNCH(it.context, it.kernel, (WIDTH, HEIGHT), talus_host(TALUS_F32, 25, filter),
                       talus_host(TALUS_F32, sizeof image / sizeof(float), image),
                       talus_host(TALUS_F32, (int64_t)HEIGHT * WIDTH, filtered)));
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            picture[y][x] = (uint8_t)(255 * (x < WIDTH / 2 ? image[y + 2][x + 2] : 0.5F + 0.5F * filtered[y][x]));
    save(talus_array_write, "convolution-start.npy", image, TALUS_F32, 1, HEIGHT + BORDER, WIDTH + BORDER);
    save(talus_array_write, "convolution.npy", filtered, TALUS_F32, 1, HEIGHT, WIDTH);
    save(talus_image_write, "convolution.png", picture, TALUS_U8, 1, HEIGHT, WIDTH);
    close_example(it);
    return 0;
}
