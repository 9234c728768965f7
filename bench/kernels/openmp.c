/* Plain OpenMP SIMD loops, compiled for this machine with the arithmetic rules that kernels have. */
#include "peers.h"

#include <math.h>
#include <stdint.h>

const char peer_name[] = "OpenMP", peer_device[] = "cpu";

#if defined(__x86_64__) && !defined(__clang__) /* glibc declares its vector forms only under -ffast-math */
__attribute__((simd("notinbranch"))) float expf(float), logf(float), erfcf(float);
#endif

void peer_saxpy(const peer_job *job) {
    const float *x = job->arrays[0];
    float *y = job->arrays[1];
#pragma omp parallel for simd
    for (int i = 0; i < job->size; i++)
        y[i] += SAXPY_FACTOR * x[i];
}

/* No compiler vectorises a loop over pixels that holds a while loop, so this one is turned inside out too. */
void peer_mandelbrot(const peer_job *job) {
    enum { LANES = 64 };
    const int side = job->size;
    const float step = MANDELBROT_SPAN / (float)side;
#pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < side; row++)
        for (int first = 0; first < side; first += LANES) {
            float x[LANES] = {0}, y[LANES] = {0}, cx[LANES], cy = fmaf((float)row, -step, MANDELBROT_TOP);
            int counts[LANES] = {0};
            for (int i = 0; i < LANES; i++)
                cx[i] = fmaf((float)(first + i), step, MANDELBROT_LEFT);
            for (int turn = 0, any = 1; turn < MANDELBROT_LIMIT && any; turn++) {
                any = 0;
#pragma omp simd reduction(| : any)
                for (int i = 0; i < LANES; i++) {
                    const float a = x[i], b = y[i];
                    const int is_inside = fmaf(a, a, b * b) <= 4;
                    x[i] = fmaf(a, a, fmaf(-b, b, cx[i]));
                    y[i] = fmaf(a + a, b, cy);
                    counts[i] += is_inside;
                    any |= is_inside;
                }
            }
            for (int i = 0; i < LANES; i++)
                ((int *)job->arrays[0])[row * side + first + i] = counts[i];
        }
}

void peer_life(const peer_job *job) {
    const int64_t side = job->size, row = side + 2;
#pragma omp parallel for
    for (int y = 1; y <= side; y++) {
        const uint8_t *now = (uint8_t *)job->arrays[0] + y * row;
        uint8_t *next = (uint8_t *)job->arrays[0] + (row + y) * row;
#pragma omp simd
        for (int64_t x = 1; x <= side; x++) {
            const uint8_t neighbours = now[x - row - 1] + now[x - row] + now[x - row + 1] + now[x - 1] + now[x + 1] +
                                       now[x + row - 1] + now[x + row] + now[x + row + 1];
            next[x] = (neighbours | now[x]) == 3;
        }
    }
}

void peer_nbody(const peer_job *job) {
    const float(*at)[4] = job->arrays[0];
    float(*moved)[4] = job->arrays[1], (*velocities)[4] = job->arrays[2];
    const int count = job->size;
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        float ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
        for (int j = 0; j < count; j++) {
            const float dx = at[j][0] - at[i][0], dy = at[j][1] - at[i][1], dz = at[j][2] - at[i][2];
            const float nearness = 1 / sqrtf(NBODY_SOFTENING + dx * dx + dy * dy + dz * dz);
            const float pull = at[j][3] * nearness * nearness * nearness;
            ax += pull * dx, ay += pull * dy, az += pull * dz;
        }
        const float acceleration[4] = {ax, ay, az, 0};
        for (int axis = 0; axis < 4; axis++) {
            velocities[i][axis] += NBODY_STEP * acceleration[axis];
            moved[i][axis] = at[i][axis] + (axis < 3 ? NBODY_STEP * velocities[i][axis] : 0);
        }
    }
}

void peer_black_scholes(const peer_job *job) {
    const float *spots = job->arrays[0], *strikes = job->arrays[1], *years = job->arrays[2];
    float *calls = job->arrays[3], *puts = job->arrays[4];
#pragma omp parallel for simd
    for (int i = 0; i < job->size; i++) {
        const float spot = spots[i], spread = OPTION_VOLATILITY * sqrtf(years[i]);
        const float discounted = strikes[i] * expf(-OPTION_RATE * years[i]);
        const float d = logf(spot / discounted) / spread + 0.5F * spread;
        const float call =
            spot * 0.5F * erfcf(d * -0.70710678F) - discounted * 0.5F * erfcf((d - spread) * -0.70710678F);
        calls[i] = call;
        puts[i] = call - spot + discounted;
    }
}

void peer_convolution(const peer_job *job) {
    const int64_t side = job->size;
#pragma omp parallel for
    for (int y = 0; y < side; y++) {
        const float *restrict filter = job->arrays[0], *restrict image = job->arrays[1];
        float *restrict filtered = job->arrays[2];
#pragma omp simd
        for (int64_t x = 0; x < side; x++) {
            float sum = 0;
            for (int down = 0; down < 5; down++)
                for (int across = 0; across < 5; across++)
                    sum += filter[down * 5 + across] * image[(y + down) * (side + 4) + x + across];
            filtered[y * side + x] = sum;
        }
    }
}

/* Blocked, so that b's rows are used again from the cache. */
void peer_matmul(const peer_job *job) {
    enum { BLOCK = 32 };
    const int64_t side = job->size;
    const float *a = job->arrays[0], *b = job->arrays[1];
    float *c = job->arrays[2];
#pragma omp parallel for
    for (int top = 0; top < side; top += BLOCK) {
        for (int64_t i = top * side; i < (top + BLOCK) * side; i++)
            c[i] = 0;
        for (int start = 0; start < side; start += BLOCK)
            for (int y = top; y < top + BLOCK; y++)
                for (int k = start; k < start + BLOCK; k++) {
                    const float factor = a[y * side + k];
#pragma omp simd
                    for (int x = 0; x < side; x++)
                        c[y * side + x] += factor * b[k * side + x];
                }
    }
}
