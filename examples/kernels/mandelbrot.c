/* Draws the Mandelbrot set. */
#include "example.h"

#include <math.h>

extern const talus_kernel_file mandelbrot_kernels;

enum { WIDTH = 480, HEIGHT = 320, LIMIT = 200 };
static int32_t counts[HEIGHT][WIDTH];
static uint8_t picture[3][HEIGHT][WIDTH];

int main(void) {
    example it = open_example(&mandelbrot_kernels, "mandelbrot");
    int64_t group = talus_kernel_get_signature(it.kernel)->group_size;
    check(TALUS_LAUNCH(it.context, it.kernel, ((WIDTH + group - 1) / group, HEIGHT), talus_integer(WIDTH),
                       talus_number(-2.5), talus_number(1.25), talus_number(1.0 / 128), talus_integer(LIMIT),
                       talus_host(TALUS_I32, (int64_t)HEIGHT * WIDTH, counts)));
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            for (int colour = 0; colour < 3 && counts[y][x] < LIMIT; colour++)
                picture[colour][y][x] = (uint8_t)(255 * pow((double)counts[y][x] / LIMIT, 0.9 - 0.28 * colour));
    save(talus_array_write, "mandelbrot.npy", counts, TALUS_I32, 1, HEIGHT, WIDTH);
    save(talus_image_write, "mandelbrot.png", picture, TALUS_U8, 3, HEIGHT, WIDTH);
    close_example(it);
    return 0;
}
