/* y += a * x, on the host's own arrays, and then the sum of y. */
#include "example.h"

extern const talus_kernel_file saxpy_kernels;

enum { COUNT = 100003 };
static float x[COUNT], y[COUNT];

int main(void) {
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i / 7;
        y[i] = (float)(i % 10);
    }
    example it = open_example(&saxpy_kernels, "saxpy");
    check(TALUS_LAUNCH(it.context, it.kernel, (COUNT), talus_number(2.5), talus_host(TALUS_F32, COUNT, x),
                       talus_host(TALUS_F32, COUNT, y)));
    float sum = 0;
    check(
        talus_reduce(it.context, NULL, "sum", COUNT, talus_host(TALUS_F32, COUNT, y), talus_host(TALUS_F32, 1, &sum)));
    printf("the sum is %.9g\n", sum);
    save(talus_array_write, "saxpy.npy", y, TALUS_F32, 1, 1, COUNT);
    close_example(it);
    return 0;
}
