/* Total-variation denoising: half the squared distance from the noisy picture, plus a weight times its roughness. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(denoise_kernels);

typedef struct slope {
    float across, down, length;
} slope;

/* The 0.02 rounds off the length's corner at 0, so that f is smooth. */
TALUS_HELPER slope slope_at(TALUS_GLOBAL const float *u, int64_t x, int64_t y, int64_t width, int64_t height) {
    const int64_t at = y * width + x;
    const float across = u[at + (x + 1 < width)] - u[at], down = u[at + (y + 1 < height) * width] - u[at];
    const slope found = {across, down, sqrt(across * across + down * down + 0.02F * 0.02F)};
    return found;
}

TALUS_ITEM_KERNEL(total_variation, (TALUS_VAL(float, weight), TALUS_IN(float, noisy), TALUS_IN(float, u),
                                    TALUS_OUT(float, gradient), TALUS_OUT(float, terms))) {
    const int64_t x = talus_id(0), y = talus_id(1), width = talus_size(0), height = talus_size(1), at = y * width + x;
    const slope here = slope_at(u, x, y, width, height);
    const slope left = slope_at(u, x - (x > 0), y, width, height), above = slope_at(u, x, y - (y > 0), width, height);
    const float pull = (x > 0 ? left.across / left.length : 0) + (y > 0 ? above.down / above.length : 0) -
                       (here.across + here.down) / here.length;
    const float error = u[at] - noisy[at];
    gradient[at] = error + weight * pull;
    terms[at] = error * error / 2 + weight * here.length;
}
