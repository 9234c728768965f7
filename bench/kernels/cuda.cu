/* The examples' kernels as they would be written in CUDA C, with the same arguments, tiles and arithmetic. */
#include "peers.h"

#include <stdint.h>

const char peer_name[] = "CUDA C", peer_device[] = "cuda";

#define ARRAY(type, i) ((type *)job->arrays[i])
#define ON_STREAM(grid, block) <<<grid, block, 0, (cudaStream_t)job->stream>>>

static unsigned blocks(int count, int size) {
    return (count + size - 1) / size;
}

__global__ void saxpy(int count, float a, const float *__restrict__ x, float *y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}

void peer_saxpy(const peer_job *job) {
    saxpy ON_STREAM(blocks(job->size, 256), 256)(job->size, SAXPY_FACTOR, ARRAY(float, 0), ARRAY(float, 1));
}

__global__ void mandelbrot(int width, float left, float top, float step, int limit, int *counts) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const float cx = fmaf(column, step, left), cy = fmaf(blockIdx.y, -step, top);
    float x = 0, y = 0;
    int count = 0;
    while (count < limit && fmaf(x, x, y * y) <= 4)
        for (int turn = 0; turn < 4; turn++) {
            count += fmaf(x, x, y * y) <= 4;
            const float next = fmaf(x, x, fmaf(-y, y, cx));
            y = fmaf(x + x, y, cy);
            x = next;
        }
    if (column < width)
        counts[blockIdx.y * width + column] = min(count, limit);
}

void peer_mandelbrot(const peer_job *job) {
    mandelbrot ON_STREAM(dim3(blocks(job->size, 64), job->size), 64)(
        job->size, MANDELBROT_LEFT, MANDELBROT_TOP, MANDELBROT_SPAN / job->size, MANDELBROT_LIMIT, ARRAY(int, 0));
}

__global__ void life(int width, int height, int pass, uint8_t *boards) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    const int row = width + 2, board = row * (height + 2), cell = (y + 1) * row + x + 1;
    const uint8_t *now = boards + pass % 2 * board + cell;
    const uint8_t neighbours =
        now[-row - 1] + now[-row] + now[-row + 1] + now[-1] + now[1] + now[row - 1] + now[row] + now[row + 1];
    boards[(1 - pass % 2) * board + cell] = (neighbours | now[0]) == 3;
}

void peer_life(const peer_job *job) {
    life ON_STREAM(dim3(blocks(job->size, 32), blocks(job->size, 8)), dim3(32, 8))(job->size, job->size, 0,
                                                                                   ARRAY(uint8_t, 0));
}

__global__ void nbody(int count, float step, float softening, const float4 *__restrict__ positions, float4 *moved,
                      float4 *velocities) {
    __shared__ float4 tile[256];
    const int i = blockIdx.x * 256 + threadIdx.x;
    float4 at = positions[min(i, count - 1)];
    float ax = 0, ay = 0, az = 0;
    for (int start = 0; start < count; start += 256) {
        __syncthreads();
        tile[threadIdx.x] = start + threadIdx.x < count ? positions[start + threadIdx.x] : make_float4(0, 0, 0, 0);
        __syncthreads();
        for (int j = 0; j < 256; j++) {
            const float4 other = tile[j];
            const float dx = other.x - at.x, dy = other.y - at.y, dz = other.z - at.z;
            const float nearness = rsqrtf(softening + dx * dx + dy * dy + dz * dz);
            const float pull = other.w * nearness * nearness * nearness;
            ax += pull * dx, ay += pull * dy, az += pull * dz;
        }
    }
    if (i >= count)
        return;
    float4 speed = velocities[i];
    speed.x += step * ax, speed.y += step * ay, speed.z += step * az;
    at.x += step * speed.x, at.y += step * speed.y, at.z += step * speed.z;
    velocities[i] = speed;
    moved[i] = at;
}

void peer_nbody(const peer_job *job) {
    nbody ON_STREAM(blocks(job->size, 256), 256)(job->size, NBODY_STEP, NBODY_SOFTENING, ARRAY(float4, 0),
                                                 ARRAY(float4, 1), ARRAY(float4, 2));
}

static __device__ float normal_below(float x) {
    return 0.5F * erfcf(x * -0.70710678F);
}

__global__ void black_scholes(int count, float rate, float volatility, const float *__restrict__ spots,
                              const float *__restrict__ strikes, const float *__restrict__ years, float *calls,
                              float *puts) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    const float spot = spots[i], spread = volatility * sqrtf(years[i]),
                discounted = strikes[i] * expf(-rate * years[i]);
    const float d = logf(spot / discounted) / spread + 0.5F * spread;
    const float call = spot * normal_below(d) - discounted * normal_below(d - spread);
    calls[i] = call;
    puts[i] = call - spot + discounted;
}

void peer_black_scholes(const peer_job *job) {
    black_scholes ON_STREAM(blocks(job->size, 256), 256)(job->size, OPTION_RATE, OPTION_VOLATILITY, ARRAY(float, 0),
                                                         ARRAY(float, 1), ARRAY(float, 2), ARRAY(float, 3),
                                                         ARRAY(float, 4));
}

__global__ void convolution(int width, int height, const float *__restrict__ filter, const float *__restrict__ image,
                            float *filtered) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int down = 0; down < 5; down++)
        for (int across = 0; across < 5; across++)
            sum += filter[down * 5 + across] * image[(y + down) * (width + 4) + x + across];
    filtered[y * width + x] = sum;
}

void peer_convolution(const peer_job *job) {
    convolution ON_STREAM(dim3(blocks(job->size, 32), blocks(job->size, 8)),
                          dim3(32, 8))(job->size, job->size, ARRAY(float, 0), ARRAY(float, 1), ARRAY(float, 2));
}

enum { TILE = 32, ROWS = 8 };

__global__ void matmul(int height, int width, int depth, const float *__restrict__ a, const float *__restrict__ b,
                       float *c) {
    __shared__ float of_a[TILE][TILE], of_b[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    float sums[ROWS] = {0};
    for (int start = 0; start < depth; start += TILE) {
        __syncthreads();
        for (int r = 0; r < ROWS; r++) {
            const int row = y * ROWS + r;
            of_a[row][x] = top + row < height && start + x < depth ? a[(top + row) * depth + start + x] : 0;
            of_b[row][x] = start + row < depth && left + x < width ? b[(start + row) * width + left + x] : 0;
        }
        __syncthreads();

#pragma unroll
        for (int k = 0; k < TILE; k++)
            for (int r = 0; r < ROWS; r++)
                sums[r] += of_a[y * ROWS + r][k] * of_b[k][x];
    }
    for (int r = 0; r < ROWS; r++)
        if (top + y * ROWS + r < height && left + x < width)
            c[(top + y * ROWS + r) * width + left + x] = sums[r];
}

void peer_matmul(const peer_job *job) {
    matmul ON_STREAM(dim3(blocks(job->size, TILE), blocks(job->size, TILE)), dim3(TILE, TILE / ROWS))(
        job->size, job->size, job->size, ARRAY(float, 0), ARRAY(float, 1), ARRAY(float, 2));
}
