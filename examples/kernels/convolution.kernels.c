/* A 5x5 filter over an image: a range of two axes, and constant memory. The image is 4 larger than the range. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(convolution_kernels);

enum { SIDE = 5 };

TALUS_ITEM_KERNEL(convolution, (TALUS_CONST(float, filter), TALUS_IN(float, image), TALUS_OUT(float, filtered))) {
    const int x = (int)talus_id(0), y = (int)talus_id(1), width = (int)talus_size(0), row = width + SIDE - 1;
    float sum = 0;
    for (int down = 0; down < SIDE; down++)
        for (int across = 0; across < SIDE; across++)
            sum += filter[down * SIDE + across] * image[(y + down) * row + x + across];
    filtered[y * width + x] = sum;
}
