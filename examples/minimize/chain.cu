/* Ten million variables, with the objective in CUDA C and x on the card throughout: a chain of beads joined by springs,
 * each also drawn towards its own place on a wave.
 *
 *     nvcc -O3 chain.cu $(pkg-config --cflags --libs talus) -o chain */
#include <cstdio>
#include <cub/block/block_reduce.cuh>
#include <talus/talus.h>

constexpr int64_t n = 10000000;
constexpr int blocks = 1024, threads = 256;

__device__ double place(int64_t i) {
    return sin(1e-3 * i);
}

/* The springs are at rest when every bead is in its place, so that is the minimum, and f is 0 there. */
__global__ void energy(const double *x, double *gradient, double *sums) {
    double sum = 0;
    for (int64_t i = blockIdx.x * threads + threadIdx.x; i < n; i += blocks * threads) {
        const double off = x[i] - place(i), root = sqrt(1 + off * off);
        const double left = i > 0 ? off - (x[i - 1] - place(i - 1)) : 0;
        const double right = i + 1 < n ? x[i + 1] - place(i + 1) - off : 0;
        sum += off * off / (1 + root) + 5 * right * right;
        gradient[i] = off / root + 10 * (left - right);
    }
    sum = cub::BlockReduce<double, threads>().Sum(sum);
    if (threadIdx.x == 0)
        sums[blockIdx.x] = sum;
}

/* It leaves a term for each block, which talus adds up. To give f itself, wait for the stream and set at->f. */
static int objective(talus_evaluation *at, void *) {
    energy<<<blocks, threads, 0, static_cast<cudaStream_t>(at->stream)>>>(
        static_cast<const double *>(at->x), static_cast<double *>(at->gradient), static_cast<double *>(at->terms));
    return cudaGetLastError() != cudaSuccess;
}

int main() {
    double *x = nullptr, sample = 0;
    if (cudaMalloc(&x, n * sizeof *x) || cudaMemset(x, 0, n * sizeof *x) || cudaDeviceSynchronize()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(cudaGetLastError()));
        return 3;
    }
    talus_minimize_options options = {sizeof options};
    options.device = "cuda:0";
    options.objective_on_device = options.arrays_on_device = 1;
    options.term_count = blocks;
    talus_minimize_result result = {sizeof result};
    if (talus_minimize(objective, x, n, TALUS_F64, &options, &result) != TALUS_OK) {
        fprintf(stderr, "%s\n", talus_error());
        return 1;
    }
    cudaMemcpy(&sample, x + 1000, sizeof sample, cudaMemcpyDeviceToHost);
    printf("%s after %lld iterations in %.3f s: f = %.2g, and x[1000] = %.4f, where sin 1 = 0.8415\n",
           talus_minimize_status_name(result.status), (long long)result.iterations, result.seconds, result.f, sample);
    return cudaFree(x) != cudaSuccess;
}
