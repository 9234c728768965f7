/* A loop whose length differs for each item. A group takes 64 pixels of a row, and on the CPU they go round together,
 * in vectors, until the last has escaped; a point that has stays outside. Every product is fused by hand, so that each
 * device rounds alike. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(mandelbrot_kernels);

enum { TURNS = 4 }; /* between the group's votes */

TALUS_HELPER int is_inside(float x, float y) {
    return fma(x, x, y * y) <= 4;
}

TALUS_KERNEL(mandelbrot, 64,
             (TALUS_VAL(int, width), TALUS_VAL(float, left), TALUS_VAL(float, top), TALUS_VAL(float, step),
              TALUS_VAL(int, limit), TALUS_OUT(int, counts))) {
    float TALUS_PER_ITEM(x), TALUS_PER_ITEM(y), TALUS_PER_ITEM(cx);
    int TALUS_PER_ITEM(count);
    const int first = (int)talus_group(0) * TALUS_GROUP_SIZE;
    const float cy = fma((float)(int)talus_group(1), -step, top);
    talus_each_item_nosync(i) {
        talus_own(cx, i) = fma((float)(first + i), step, left);
        talus_own(x, i) = talus_own(y, i) = 0;
        talus_own(count, i) = 0;
    }
    talus_each_item_lockstep(i, going, (talus_own(count, i) < limit) & is_inside(talus_own(x, i), talus_own(y, i))) {
        float a = talus_own(x, i), b = talus_own(y, i);
        int turns_inside = 1;
        for (int turn = 0; turn < TURNS; turn++) {
            turns_inside += turn > 0 && is_inside(a, b);
            const float next = fma(a, a, fma(-b, b, talus_own(cx, i)));
            b = fma(a + a, b, cy), a = next;
        }
        talus_own(x, i) = a, talus_own(y, i) = b;
        talus_own(count, i) += going ? turns_inside : 0;
    }
    talus_first_nosync(i, width - first)
        counts[talus_group(1) * width + first + i] = talus_min(talus_own(count, i), limit);
}
