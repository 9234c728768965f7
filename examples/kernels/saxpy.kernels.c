/* The least kernel: its body runs once for each index. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(saxpy_kernels);

TALUS_ITEM_KERNEL(saxpy, (TALUS_VAL(float, a), TALUS_IN(float, x), TALUS_INOUT(float, y))) {
    const int64_t i = talus_id(0);
    y[i] += a * x[i];
}
